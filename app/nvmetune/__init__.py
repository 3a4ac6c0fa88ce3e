"""The unprivileged side: inspection, checklist, studies, reports, command line and wizard."""

"""The unprivileged side: inspection, checklist, studies, reports, command line and wizard."""

APP_ID = "org.nvmetune.NvmeTune"

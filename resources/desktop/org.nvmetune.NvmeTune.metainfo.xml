<?xml version="1.0" encoding="UTF-8"?>
<component type="desktop-application">
  <id>org.nvmetune.NvmeTune</id>
  <name>nvmetune</name>
  <summary>Tune and measure NVMe drives</summary>
  <metadata_license>MIT</metadata_license>
  <project_license>MIT</project_license>
  <description>
    <p>
      Find out why an NVMe drive is slower than it could be, fix that with one click, and see from
      repeated measurements what the tuning gained. Every change is recorded first, and can be undone.
    </p>
    <p>It also covers SPDK, NVMe over TCP and swap, and writes its results as a PDF.</p>
  </description>
  <launchable type="desktop-id">org.nvmetune.NvmeTune.desktop</launchable>
  <provides><binary>nvmetune</binary></provides>
  <content_rating type="oars-1.1"/>
</component>

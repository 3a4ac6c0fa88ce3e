<!DOCTYPE node PUBLIC "-//freedesktop//DTD D-BUS Object Introspection 1.0//EN"
 "http://www.freedesktop.org/standards/dbus/1.0/introspect.dtd">
<!--
  The root helper's whole interface. Helper and client both take their signatures from here.
  A drive is named by its WWID. Errors are org.nvmetune.Error.InvalidRequest, Refused, Busy,
  Failed, NotAuthorized, Dismissed and NoAgent, each with a sentence for the user.
-->
<node>
  <interface name="org.nvmetune.Helper1">
    <!-- Goes up with every change here. App and helper work together only at the same one. -->
    <annotation name="org.nvmetune.Version" value="2"/>

    <!-- Open to anyone. -->
    <method name="GetVersion">
      <arg name="version" type="u" direction="out"/>
    </method>

    <!--
      Open to anyone. Each setting is: tunable, drive, value, location, original, written, present
      reading, lifetime (lease, boot, persistent) and state (in-force, drifted, awaits-reboot,
      unconfirmed, unreadable), and the user who made it, or "" for the caller. Each kept change is:
      tunable, value, drive, why it is not in force or "", and that user.
    -->
    <method name="GetStatus">
      <arg name="settings" type="a(ssssssssss)" direction="out"/>
      <arg name="kept" type="a(sssss)" direction="out"/>
      <arg name="notices" type="as" direction="out"/>
    </method>

    <!-- Open to anyone. By path, a fixed set of world-readable files that Flatpak's sandbox hides. -->
    <method name="GetHostView">
      <arg name="files" type="a{ss}" direction="out"/>
    </method>

    <!--
      polkit: tune, or persist if a change is to persist. Each change is: tunable, value, drive or
      "", persist. The plan applies whole or not at all. The reply lists what was read back.
      A network card goes in the drive's place, as net:NAME.
    -->
    <method name="Apply">
      <arg name="changes" type="a(sssb)" direction="in"/>
      <arg name="settings" type="a(ssssssssss)" direction="out"/>
    </method>

    <!--
      For the user who made them. Changes that could cut a connection go back after 30 seconds, or
      when the helper next starts, unless this is called.
    -->
    <method name="ConfirmChanges"/>

    <!--
      The caller's own changes, for free. With all_users also the others', and then polkit: what
      making them took. No tunables means all. Swap that the machine hibernates to stays, unless
      hibernation_too is set. Each outcome
      is: tunable, drive, location, original, outcome (restored, left, gone, failed) and reason.
      While there is a lease, only kernel arguments can be undone.
    -->
    <method name="Undo">
      <arg name="tunables" type="as" direction="in"/>
      <arg name="all_users" type="b" direction="in"/>
      <arg name="hibernation_too" type="b" direction="in"/>
      <arg name="outcomes" type="a(ssssss)" direction="out"/>
    </method>

    <!--
      polkit: read, unless the caller's lease lists the drives. Each reply is: drive, the SMART /
      Health log page and the Identify Namespace page. A page that the drive would not give is empty.
    -->
    <method name="ReadDriveLogs">
      <arg name="drives" type="as" direction="in"/>
      <arg name="logs" type="a(sayay)" direction="out"/>
    </method>

    <!--
      polkit: every action that its drives and tunables need. Each drive is: WWID, the
      name that the user saw, and access (read, write, rebind, rebind-write). The tunables may
      include the roles export, connect and swap-area. There is one lease at a time. It belongs to the
      caller's connection and ends with it. From ReleaseLease on, the methods need it.
    -->
    <method name="AcquireLease">
      <arg name="drives" type="a(sss)" direction="in"/>
      <arg name="patterns" type="as" direction="in"/>
      <arg name="tunables" type="as" direction="in"/>
    </method>

    <!-- polkit: tune. Takes an area that /proc/swaps lists out of use, until undo or reboot. -->
    <method name="TurnOffSwap">
      <arg name="path" type="s" direction="in"/>
      <arg name="hibernation_too" type="b" direction="in"/>
    </method>

    <!-- Open to anyone. The version is "" with no SPDK. Each part is: name, and problem or "". -->
    <method name="GetSpdk">
      <arg name="version" type="s" direction="out"/>
      <arg name="parts" type="a(ss)" direction="out"/>
    </method>

    <!--
      polkit: install-spdk. Copies these open files, each under its part's name, in place of any
      earlier copy. With none, it only removes that. The reply is as GetSpdk's.
    -->
    <method name="UseSpdk">
      <arg name="files" type="a(sh)" direction="in"/>
      <arg name="version" type="s" direction="out"/>
      <arg name="parts" type="a(ss)" direction="out"/>
    </method>

    <!-- Stops the job, undoes the lease's changes and lets go of the drives. It fails, with
         the lease ended, if a change could not be undone. -->
    <method name="ReleaseLease"/>

    <!-- Makes these the lease's changes, in place of its earlier ones. -->
    <method name="SetLeaseChanges">
      <arg name="changes" type="a(sssb)" direction="in"/>
    </method>

    <!--
      Undoes the lease's changes, and makes these until undo or reboot. A kernel argument, which
      only this method can set under a lease, stays until undone.
    -->
    <method name="KeepLeaseChanges">
      <arg name="changes" type="a(sssb)" direction="in"/>
    </method>

    <!--
      Takes these earlier changes of the caller's out of force. They are made again when the lease
      ends, also after a crash, and those that are kept for every boot stay kept.
    -->
    <method name="LiftChanges">
      <arg name="changes" type="a(sssb)" direction="in"/>
    </method>

    <!-- For each processor package: the millijoules used, and where that count starts again. -->
    <method name="ReadEnergy">
      <arg name="counters" type="a(tt)" direction="out"/>
    </method>

    <!-- The disk and each partition: name, size in bytes, the signatures found there, and label. -->
    <method name="DescribeDrive">
      <arg name="drive" type="s" direction="in"/>
      <arg name="parts" type="a(stass)" direction="out"/>
    </method>

    <!-- Until the user has typed the serial number, a drive is neither written nor rebound. -->
    <method name="ConfirmDrive">
      <arg name="drive" type="s" direction="in"/>
      <arg name="serial" type="s" direction="in"/>
    </method>

    <!-- The share of sampled blocks that read as never written. -->
    <method name="SampleBlankShare">
      <arg name="drive" type="s" direction="in"/>
      <arg name="share" type="d" direction="out"/>
    </method>

    <!-- Discards a range of a confirmed drive, at most 64 GiB. Its data is lost. -->
    <method name="Discard">
      <arg name="drive" type="s" direction="in"/>
      <arg name="offset" type="t" direction="in"/>
      <arg name="length" type="t" direction="in"/>
    </method>

    <!--
      Opens one window of blocks, read-only, in a device (by its kernel name) and in each below it
      down to the drive. StartFio then takes "WWID#name" as a drive. The reply is the share of the
      window that was never written.
    -->
    <method name="OpenLayers">
      <arg name="drive" type="s" direction="in"/>
      <arg name="top" type="s" direction="in"/>
      <arg name="window_bytes" type="t" direction="in"/>
      <arg name="blank_share" type="d" direction="out"/>
    </method>

    <!--
      Hands confirmed drives to vfio-pci, or where allowed and needed to uio_pci_generic, until the
      lease ends. StartFio then takes only SPDK's engines for them.
    -->
    <method name="BindForSpdk">
      <arg name="drives" type="as" direction="in"/>
      <arg name="allow_uio" type="b" direction="in"/>
      <arg name="driver" type="s" direction="out"/>
    </method>

    <!-- Gives a confirmed drive poll queues at once, until undo or reboot. Its name may change. -->
    <method name="RebindForPolling">
      <arg name="drive" type="s" direction="in"/>
      <arg name="queues" type="u" direction="in"/>
    </method>

    <!-- Loads the kernel's modules for a role, and says whether they can use a key. -->
    <method name="PrepareFabric">
      <arg name="role" type="s" direction="in"/>
      <arg name="authenticates" type="b" direction="out"/>
    </method>

    <!--
      Serves confirmed drives, or with none a null device, in place of any earlier export. The stack
      is kernel or spdk. The portal is: IP address, port, NQN, and DH-HMAC-CHAP key or "". Only the
      hosts NQN:host0 to NQN:host(hosts - 1) are admitted. The last two arguments are SPDK's.
    -->
    <method name="Export">
      <arg name="stack" type="s" direction="in"/>
      <arg name="portal" type="(suss)" direction="in"/>
      <arg name="hosts" type="u" direction="in"/>
      <arg name="drives" type="as" direction="in"/>
      <arg name="cpus" type="au" direction="in"/>
      <arg name="by_receive_queue" type="b" direction="in"/>
    </method>

    <!--
      Connects in place of any earlier connection, and names the namespaces for StartFio. A
      subsystem that is not nvmetune's is only read. 0 queues is one for each CPU, and 0 namespaces
      as many as appear.
    -->
    <method name="Connect">
      <arg name="stack" type="s" direction="in"/>
      <arg name="portal" type="(suss)" direction="in"/>
      <arg name="host" type="u" direction="in"/>
      <arg name="queues" type="u" direction="in"/>
      <arg name="namespaces" type="u" direction="in"/>
      <arg name="drives" type="as" direction="out"/>
    </method>

    <method name="Disconnect"/>

    <!--
      Makes a swap file of this size on the drive; or with 0, swap of the whole confirmed drive. It
      outlasts the lease. Where anything is encrypted, swap that is not needs `unencrypted`. It
      takes the place of the area that systemd would hibernate to only with hibernation_too.
    -->
    <method name="MakeSwap">
      <arg name="drive" type="s" direction="in"/>
      <arg name="file_bytes" type="t" direction="in"/>
      <arg name="persist" type="b" direction="in"/>
      <arg name="unencrypted" type="b" direction="in"/>
      <arg name="hibernation_too" type="b" direction="in"/>
    </method>

    <!--
      The workload is: pattern, engine, block bytes, jobs, depth, run and warm-up milliseconds,
      CPUs, and the bytes after which it ends, or 0. Each job uses all the drives in turn. The pipe
      carries fio's cumulative JSON reports; a slow reader misses some, but never the last.
    -->
    <method name="StartFio">
      <arg name="drives" type="as" direction="in"/>
      <arg name="workload" type="(ssuuuuuaut)" direction="in"/>
      <arg name="reports" type="h" direction="out"/>
    </method>

    <!-- Kills fio if asked, and waits a moment for it. `ended` is false if it hangs. -->
    <method name="FinishFio">
      <arg name="kill" type="b" direction="in"/>
      <arg name="ended" type="b" direction="out"/>
      <arg name="status" type="i" direction="out"/>
      <arg name="messages" type="s" direction="out"/>
    </method>
  </interface>
</node>

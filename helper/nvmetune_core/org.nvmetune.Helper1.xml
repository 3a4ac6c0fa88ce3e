<!DOCTYPE node PUBLIC "-//freedesktop//DTD D-BUS Object Introspection 1.0//EN"
 "http://www.freedesktop.org/standards/dbus/1.0/introspect.dtd">
<!--
  The root helper's whole interface. Helper and client both take their signatures from here.
  A drive is named by its WWID. A subject, (ss), is a kind (machine, drive, card, block, remote)
  and an id. No descriptor is ever passed, since SELinux would drop it. Errors are
  org.nvmetune.Error.InvalidRequest, Refused, Busy, Failed, NotAuthorized, Dismissed and NoAgent,
  each with a sentence for the user and an id.

  A method that is open to anyone runs no program, unless its caller holds the lease or has the
  action read without a prompt. Others get what was last recorded.
-->
<node>
  <interface name="org.nvmetune.Helper1">
    <!--
      Goes up with every change here or to the catalog of tunables. App and helper work together
      only at the same one.
    -->
    <annotation name="org.nvmetune.Version" value="5"/>

    <!-- Open to anyone. Every release answers this, with the version first. -->
    <method name="GetVersion">
      <arg name="version" type="u" direction="out"/>
      <arg name="release" type="s" direction="out"/>
    </method>

    <!--
      Open to anyone. Each setting is: tunable, subject, value, location, original, written, present
      reading, lifetime (lease, boot, persistent) and state (in-force, drifted, awaits-reboot,
      unconfirmed, unreadable, changing), and the user who made it, or "" for the caller. Each kept
      change is: tunable, value, subject, why it is not in force or "", and that user. Each notice
      is: id, what it is about, and its sentence. It does not wait for a change that is under way.
    -->
    <method name="ReadStatus">
      <arg name="settings" type="a(s(ss)ssssssss)" direction="out"/>
      <arg name="kept" type="a(ss(ss)ss)" direction="out"/>
      <arg name="notices" type="a(sss)" direction="out"/>
      <arg name="is_changing" type="b" direction="out"/>
    </method>

    <!-- ReadStatus has something new to say, other than of a lease's own changes. -->
    <signal name="Changed"/>

    <!-- Open to anyone. The fio that loads are run with. The version is "" until it is recorded. -->
    <method name="GetFio">
      <arg name="path" type="s" direction="out"/>
      <arg name="version" type="s" direction="out"/>
      <arg name="engines" type="as" direction="out"/>
    </method>

    <!--
      Open to anyone. Calls off the caller's own calls that are making changes: they put everything
      back and fail. Leaving the bus does the same. Undoing, and a boot loader's tool, run on.
    -->
    <method name="StopCalls"/>

    <!-- Open to anyone. By path, a fixed set of world-readable files that Flatpak's sandbox hides. -->
    <method name="GetHostView">
      <arg name="files" type="a{ss}" direction="out"/>
    </method>

    <!--
      polkit: tune, or persist if a change is to persist. Each change is: tunable, value, subject,
      persist. The plan applies whole or not at all. The reply lists what was read back.
    -->
    <method name="Apply">
      <arg name="changes" type="a(ss(ss)b)" direction="in"/>
      <arg name="settings" type="a(s(ss)ssssssss)" direction="out"/>
    </method>

    <!--
      For the user who made them. Changes that could cut a connection go back after 30 seconds, or
      when the helper next starts, unless this is called.
    -->
    <method name="ConfirmChanges"/>

    <!--
      The caller's own changes, for free. With all_users also the others', and then polkit: what
      making them took. It undoes the changes of these tunables to these subjects, and an empty list
      means all. Swap that the machine hibernates to stays, unless hibernation_too is set. Each
      outcome is: tunable, subject, location, original, outcome (restored, left, gone, failed),
      reason, and whether it is such swap. Under a lease, only kernel arguments can be undone.
    -->
    <method name="Undo">
      <arg name="tunables" type="as" direction="in"/>
      <arg name="subjects" type="a(ss)" direction="in"/>
      <arg name="all_users" type="b" direction="in"/>
      <arg name="hibernation_too" type="b" direction="in"/>
      <arg name="outcomes" type="a(s(ss)ssssb)" direction="out"/>
    </method>

    <!--
      polkit: each fact's own action, unless the caller's lease covers its subject. Each request is
      a fact's id from the catalog and a subject, and each answer is JSON. Under read-health, a
      subject is questioned at most ten times in 30 seconds, after which the last answer is given.
      Without may_prompt, a caller who would need a password is refused.
    -->
    <method name="ReadFacts">
      <arg name="wanted" type="a(s(ss))" direction="in"/>
      <arg name="may_prompt" type="b" direction="in"/>
      <arg name="answers" type="as" direction="out"/>
    </method>

    <!--
      polkit: watch. Starts a tracer of every disk's latencies, or says why there is none. The watch
      needs no lease and hinders none. It belongs to the caller's connection and ends with it.
    -->
    <method name="StartWatch">
      <arg name="why_no_tracer" type="s" direction="out"/>
    </method>

    <!-- For a watch's owner. What biolatency has printed since the last call. -->
    <method name="ReadTrace">
      <arg name="text" type="s" direction="out"/>
      <arg name="has_ended" type="b" direction="out"/>
    </method>

    <!--
      For a watch's owner. As JSON, each process that has ever read from storage or written to it:
      its id; those bytes; and its name, parent and control group.
    -->
    <method name="ReadPrograms">
      <arg name="programs" type="s" direction="out"/>
    </method>

    <!-- For a watch's owner. The disks beneath the files that a process has open. -->
    <method name="ReadOpenDisks">
      <arg name="process" type="u" direction="in"/>
      <arg name="disks" type="as" direction="out"/>
    </method>

    <!-- Ends the caller's watch, if it has one. The reply is the rest of the trace. -->
    <method name="StopWatch">
      <arg name="text" type="s" direction="out"/>
    </method>

    <!--
      polkit: every action that its drives and tunables need. Each drive is: WWID, the
      name that the user saw, and access (read, write, rebind, rebind-write). The tunables may
      include the roles export, connect and swap-area. Each block is a partition, a volume or an
      array to read: its lasting identity, and its kernel name, by which it is a subject from then
      on. There is one lease at a time. It belongs to the caller's connection and ends with it.
      From ReleaseLease on, the methods need it.
    -->
    <method name="AcquireLease">
      <arg name="drives" type="a(sss)" direction="in"/>
      <arg name="workloads" type="as" direction="in"/>
      <arg name="tunables" type="as" direction="in"/>
      <arg name="blocks" type="a(ss)" direction="in"/>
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

    <!-- polkit: install-spdk. Starts a new copy, to which only the caller can add. -->
    <method name="BeginSpdk"/>

    <!-- Appends to the file of one part. -->
    <method name="SendSpdkPart">
      <arg name="name" type="s" direction="in"/>
      <arg name="piece" type="ay" direction="in"/>
    </method>

    <!--
      Checks the new copy, and puts it in place of any earlier one. With no parts, it only removes
      that. The reply is as GetSpdk's.
    -->
    <method name="FinishSpdk">
      <arg name="version" type="s" direction="out"/>
      <arg name="parts" type="a(ss)" direction="out"/>
    </method>

    <!-- Stops the job, undoes the lease's changes and lets go of the drives. It fails, with
         the lease ended, if a change could not be undone. -->
    <method name="ReleaseLease"/>

    <!-- Makes these the lease's changes, in place of its earlier ones. -->
    <method name="SetLeaseChanges">
      <arg name="changes" type="a(ss(ss)b)" direction="in"/>
    </method>

    <!--
      Undoes the lease's changes, and makes these until undo or reboot. A kernel argument, which
      only this method can set under a lease, stays until undone.
    -->
    <method name="KeepLeaseChanges">
      <arg name="changes" type="a(ss(ss)b)" direction="in"/>
    </method>

    <!--
      Takes these earlier changes of the caller's out of force. They are made again when the lease
      ends, also after a crash, and those that are kept for every boot stay kept.
    -->
    <method name="LiftChanges">
      <arg name="changes" type="a(ss(ss)b)" direction="in"/>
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

    <!-- The share of a drive's or a block's samples that were never written. -->
    <method name="SampleBlankShare">
      <arg name="subject" type="(ss)" direction="in"/>
      <arg name="share" type="d" direction="out"/>
    </method>

    <!--
      Finds the fullest of some windows in a drive or a block that is only read, and gives the share
      of it that was never written. Unless that is over the limit, loads keep to it from then on.
    -->
    <method name="ChooseWindow">
      <arg name="subject" type="(ss)" direction="in"/>
      <arg name="window_bytes" type="t" direction="in"/>
      <arg name="most_blank_share" type="d" direction="in"/>
      <arg name="blank_share" type="d" direction="out"/>
    </method>

    <!-- Discards a range of a confirmed drive, at most 64 GiB. Its data is lost. -->
    <method name="Discard">
      <arg name="drive" type="s" direction="in"/>
      <arg name="offset" type="t" direction="in"/>
      <arg name="length" type="t" direction="in"/>
    </method>

    <!--
      Makes the next bytes of a confirmed drive unreadable, from its start on and at most 64 GiB: by
      a discard, or else by zeros. Only a drive that has been cleared to its end is exported.
    -->
    <method name="ClearNext">
      <arg name="drive" type="s" direction="in"/>
      <arg name="length" type="t" direction="in"/>
    </method>

    <!--
      Opens one window of blocks, read-only, in a device (by its kernel name) and in each below it
      down to the drive. StartLoad then takes each as a block. The reply is the share of the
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
      lease ends. StartLoad then takes only SPDK's engines for them. Any export ends first.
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
      Serves cleared drives, or null devices, in place of any earlier export. Drives need a key. The
      fields are those of Export in fabric.py. Each subsystem admits only the hosts NQN:host0 to
      NQN:host(hosts - 1).
    -->
    <method name="Export">
      <arg name="export" type="(sa((suss)as)uau(ssb)uu)" direction="in"/>
    </method>

    <!-- The seconds so far for which the cores of SPDK's target had work, added up. -->
    <method name="ReadTargetWork">
      <arg name="seconds" type="d" direction="out"/>
    </method>

    <!--
      Connects in place of any earlier connection, and names the namespaces for StartLoad. The
      fields are those of Connection in fabric.py. udev is kept from the disks, and those of a
      subsystem that is not nvmetune's are read-only.
    -->
    <method name="Connect">
      <arg name="connection" type="(sa((suss)au)uuut(ssb)b)" direction="in"/>
      <arg name="subjects" type="a(ss)" direction="out"/>
    </method>

    <method name="Disconnect"/>

    <!--
      Makes swap that outlasts the lease. The order is: drive, a file's bytes (0 is the whole
      confirmed drive), whether it is used at every boot, whether it may be unencrypted beside
      something that is encrypted, and whether it may become the area to hibernate to.
    -->
    <method name="MakeSwap">
      <arg name="order" type="(stbbb)" direction="in"/>
    </method>

    <!--
      Runs the streams together. Each is its values, under the names of Stream's fields, and its
      subjects, which each of its jobs uses in turn. The kernel lets the load open only those, and
      for writing only where a stream writes. The reply says what was started, for the caller's log.
    -->
    <method name="StartLoad">
      <arg name="streams" type="a(a{sv}a(ss))" direction="in"/>
      <arg name="job" type="u" direction="out"/>
      <arg name="command" type="as" direction="out"/>
      <arg name="text" type="s" direction="out"/>
    </method>

    <!--
      For the job's owner. Waits a moment for more than `seen` reports, or for the end. Reports are
      cumulative, so only the newest is given: a slow reader misses some, but never the last. The
      exit, once there is one, is: false if the program hangs, its status, and its messages.
    -->
    <method name="ReadJob">
      <arg name="job" type="u" direction="in"/>
      <arg name="seen" type="t" direction="in"/>
      <arg name="reports" type="t" direction="out"/>
      <arg name="newest" type="ay" direction="out"/>
      <arg name="exit" type="a(bis)" direction="out"/>
    </method>

    <!-- For the job's owner. Ends it, and waits a moment for that. -->
    <method name="StopJob">
      <arg name="job" type="u" direction="in"/>
      <arg name="exit" type="(bis)" direction="out"/>
    </method>
  </interface>
</node>

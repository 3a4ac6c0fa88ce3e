"""What becomes of each of fio's options and engines. Whatever is not listed here is refused."""


def _names(words: str) -> frozenset[str]:
    return frozenset(words.split())


def _by_name(reasons: dict[str, str]) -> dict[str, str]:
    return {name: reason for reason, names in reasons.items() for name in names.split()}


ALIASES = {
    "readwrite": "rw",
    "blocksize": "bs",
    "blocksize_range": "bsrange",
    "blocksize_unaligned": "bs_unaligned",
    "blockalign": "ba",
    "io_limit": "io_size",
    "fileoffset": "offset",
    "fill_fs": "fill_device",
    "nr_files": "nrfiles",
    "timeout": "runtime",
    "wait_for_previous": "stonewall",
    "iodepth_batch_submit": "iodepth_batch",
    "iodepth_batch_complete": "iodepth_batch_complete_min",
    "iomem": "mem",
    "mem_align": "iomem_align",
    "ratemin": "rate_min",
    "ratecycle": "rate_cycle",
    "ss": "steadystate",
    "ss_dur": "steadystate_duration",
    "ss_ramp": "steadystate_ramp_time",
    "ss_interval": "steadystate_check_interval",
}

#: On or off. Named with no value, they are on.
SWITCHES = _names("""
    direct buffered overwrite time_based stonewall new_group group_reporting exitall
    exitall_on_error fill_device file_append create_only create_on_open create_serialize
    create_fsync unlink_each_loop end_fsync end_syncfs fsync_on_close invalidate pre_read
    bs_unaligned bs_is_seq_rand randrepeat allrandrepeat norandommap softrandommap sprandom
    random_sequence_stride refill_buffers scramble_buffers zero_buffers dedupe_global
    serialize_overlap rate_ignore_thinktime latency_run stats atomic
    do_verify verify_only verify_fatal experimental_verify verify_write_sequence verify_header_seed
    hipri fixedbufs registerfiles sqthread_poll userspace_reap nowait libaio_vectored
""")
TIMES_IN_SECONDS = _names("""
    runtime ramp_time startdelay thinktime_iotime
    steadystate_duration steadystate_ramp_time steadystate_check_interval
""")
TIMES = TIMES_IN_SECONDS | _names("""
    thinktime thinktime_spin latency_target latency_window max_latency
""")
#: Only some engines know them, so they do not follow a job to another engine.
OF_AN_ENGINE = _names("""
    hipri hipri_percentage fixedbufs registerfiles sqthread_poll sqthread_poll_cpu nonvectored
    uncached nowait force_async userspace_reap libaio_vectored thp
    cmdprio cmdprio_class cmdprio_hint cmdprio_percentage cmdprio_bssplit
""")
#: Their values are text in double quotes, or numbers.
PATTERNS = _names("buffer_pattern verify_pattern")
_OTHERS = _names("""
    rw rw_sequencer rwmixread rwmixwrite percentage_random bs bsrange bssplit ba kb_base
    size io_size filesize number_ios offset offset_increment offset_align loops numjobs
    zonemode zonesize zonerange zoneskip nrfiles openfiles file_service_type lockfile
    ioengine iodepth iodepth_batch iodepth_batch_complete_min iodepth_batch_complete_max
    iodepth_low io_submit_mode mem iomem_align
    sync fsync fdatasync write_barrier sync_file_range fadvise_hint fallocate write_hint
    thinktime_blocks thinktime_blocks_type thinkcycles latency_percentile steadystate exit_what
    rate rate_iops rate_min rate_iops_min rate_process rate_cycle flow flow_id flow_sleep
    randseed random_distribution random_generator spr_op spr_num_regions spr_cs
    buffer_compress_percentage buffer_compress_chunk dedupe_percentage dedupe_mode
    dedupe_working_set_percentage
    verify verify_interval verify_offset verify_pattern_interval verify_async verify_async_cpus
    verify_backlog verify_backlog_batch
    cpus_allowed cpus_allowed_policy cpumask numa_cpu_nodes numa_mem_policy
    nice prio prioclass priohint
""")
#: They shape the load, and reach nothing but the job's own files.
KEPT = SWITCHES | TIMES | OF_AN_ENGINE | PATTERNS | _OTHERS
#: They name jobs. fio gets our names for those.
NAMING = _names("name wait_for")
#: They say where the files are, which are then ours.
REDIRECTED = _names("filename directory opendir filename_format")
#: They say what fio prints, logs, puts up with or clears away, which is ours to decide.
PASSED_OVER = _names("""
    description comm thread threads unlink unique_filename allow_file_create allow_mounted_write
    disk_util gtod_reduce gtod_cpu clocksource job_start_clock_id disable_lat disable_clat
    disable_slat disable_bw disable_bw_measurement clat_percentiles lat_percentiles
    slat_percentiles percentile_list block_error_percentiles unified_rw_reporting unit_base
    significant_figures bwavgtime iopsavgtime per_job_logs write_bw_log write_lat_log
    write_iops_log write_hist_log write_iolog log_avg_msec log_hist_msec log_hist_coarseness
    log_entries log_max_value log_window_value log_offset log_prio log_issue_time log_compression
    log_compression_cpus log_store_compressed log_unix_epoch log_alternate_epoch
    log_alternate_epoch_clock_id continue_on_error ignore_error error_dump
    verify_dump verify_state_save verifysort verifysort_nr flow_watermark
""")
ZONED = "it is for a zoned drive, and a job runs only on files"
TRIMS = "TRIM needs a whole device, and a job runs only on files"
REFUSED = _by_name(
    {
        "it runs a program": "exec_prerun exec_postrun",
        "it replaces the job with one of fio's own": "profile",
        "it replays a trace, which names files and devices of its own": """
            read_iolog read_iolog_chunked replay_redirect replay_no_stall replay_scale replay_align
            replay_time_scale replay_skip merge_blktrace_file merge_blktrace_scalars
            merge_blktrace_iters""",
        "it reads other files": "include verify_state_load dp_scheme",
        "it changes the system": "ioscheduler cgroup cgroup_weight cgroup_nodelete",
        "it takes root": "uid gid",
        "it takes memory away from other programs": "lockmem",
        "it treats a file as a device": "filetype",
        "nvmetune could not tell how long the warm-up writes; use ramp_time": "ramp_size",
        TRIMS: "trim_percentage trim_verify_zero trim_backlog trim_backlog_batch num_range",
        ZONED: """
            zonecapacity read_beyond_wp max_open_zones job_max_open_zones ignore_zone_limits
            zone_reset_threshold zone_reset_frequency recover_zbd_write_error
            write_zone_remainder""",
        "it sends NVMe commands of its own, and a job runs only on files": """
            fdp fdp_pli fdp_pli_select plids plid_select dataplacement data_placement cmd_type
            md_per_io_size pi_act pi_chk apptag apptag_mask write_mode readfua writefua deac""",
    }
)

DEFAULT_ENGINE = "psync"
NULL_ENGINE = "null"
QUEUED_ENGINES = ("libaio", "io_uring", "posixaio", NULL_ENGINE)
ENGINES = (DEFAULT_ENGINE, "sync", "vsync", "pvsync", "pvsync2", "mmap", "splice", *QUEUED_ENGINES)
REFUSED_ENGINES = _by_name(
    {
        "it needs a network, and the sandbox has none": """
            net netsplice rdma http nbd nfs libiscsi rados rbd gfapi gfapi_async libhdfs dfs
            ime_psync ime_psyncv ime_aio librpma_apm_client librpma_apm_server
            librpma_gpspm_client librpma_gpspm_server""",
        "it needs a device, and a job runs only on files": """
            io_uring_cmd sg mtd dev-dax libzbc libblkio xnvme spdk spdk_bdev""",
        "it needs persistent memory": "libpmem pmemblk",
        "it needs a graphics card": "libcufile libhipfile",
        "it runs a program": "exec",
        "it loads code from outside fio": "cpp_null",
        "it loads the CPU or the memory, and no drive": "cpuio page_fault",
        "it times the file system's upkeep, which fio would report as reads and writes": """
            filecreate filestat filedelete dircreate dirstat dirdelete falloc ftruncate e4defrag""",
        "it is for another operating system": "windowsaio solarisaio",
    }
)

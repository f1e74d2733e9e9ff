"""The options that a plan may pass through to each tool, with the values that each may take.

None writes or removes a file, runs a program, or reaches a device or an address that is not the
point's, and none sets what a key of the plan sets. Read a tool's source before adding an option.
The names are those of fio 3.41, SPDK up to 26.05, nvme-cli up to 3.0 and Linux's nvmet.
"""

from nvmelab.formats.option_list import OptionList

_OURS = "nvmelab sets this itself, from the plan's keys and the rig"
_NAMES_A_FILE = "it would have the tool read or write a file that is not the run's"
_OTHER_DRIVES = "it would reach other drives than the point's"
_JOINS_SPDK = "it would join another SPDK process, and share that one's memory and drives"

# Numbers with units, words, lists and arithmetic. The tool itself judges which of them it takes.
_PLAIN = (r"[\w .,:%|+*/^()=-]+", "8, 4k or a word")
# A job file has no quoting: fio expands what follows a $, and cuts a line at # or ;.
_FIO_TEXT = r"[^\x00-\x1f$#;]+"
# On a command line, true is an option without a value. One that needs a value would then take the
# next argument for it.
_SWITCH = ("", "true or false")
_NUMBER = (r"-?\d\w*", "8")
_PATH = (r"[^\x00-\x1f]+", "/etc/nvme/key")

# fio's own, with their aliases.
_FIO_CORE_OPTIONS = """
    size filesize io_size io_limit number_ios loops offset fileoffset offset_align offset_increment
    ba blockalign bs_unaligned blocksize_unaligned bs_is_seq_rand num_range rw_sequencer
    randrepeat allrandrepeat randseed norandommap softrandommap random_generator
    random_distribution percentage_random sprandom spr_num_regions spr_op

    iodepth_batch iodepth_batch_submit iodepth_batch_complete iodepth_batch_complete_min
    iodepth_batch_complete_max iodepth_low serialize_overlap io_submit_mode
    fsync fdatasync end_fsync fsync_on_close write_barrier sync sync_file_range atomic write_hint
    lockfile openfiles file_service_type unique_filename fallocate fadvise_hint overwrite
    invalidate pre_read create_serialize create_fsync

    thinktime thinktime_spin thinkcycles thinktime_blocks thinktime_blocks_type thinktime_iotime
    rate rate_min ratemin rate_iops rate_iops_min rate_process rate_cycle ratecycle
    rate_ignore_thinktime flow flow_id flow_sleep flow_watermark
    max_latency latency_target latency_window latency_percentile latency_run
    steadystate ss steadystate_duration ss_dur steadystate_ramp_time ss_ramp
    steadystate_check_interval ss_interval
    exitall exit_what exitall_on_error continue_on_error ignore_error error_dump

    zero_buffers refill_buffers scramble_buffers buffer_compress_percentage buffer_compress_chunk
    dedupe_percentage dedupe_global dedupe_mode dedupe_working_set_percentage
    iomem_align mem_align hugepage-size lockmem numa_mem_policy gpu_dev_id
    nice prio prioclass priohint uid gid

    verify do_verify verify_interval verify_offset verify_pattern_interval verify_fatal verify_dump
    verify_async verify_async_cpus verify_backlog verify_backlog_batch experimental_verify
    verify_state_load verify_state_save verify_write_sequence verify_header_seed
    verifysort verifysort_nr trim_verify_zero trim_backlog_batch

    zonemode zonesize zonecapacity zonerange zoneskip read_beyond_wp max_open_zones
    job_max_open_zones ignore_zone_limits zone_reset_threshold zone_reset_frequency
    recover_zbd_write_error fdp dataplacement data_placement plid_select fdp_pli_select
    plids fdp_pli

    clocksource gtod_reduce gtod_cpu job_start_clock_id stats disk_util kb_base unit_base
    disable_lat disable_clat disable_slat disable_bw_measurement disable_bw bwavgtime iopsavgtime
    clat_percentiles lat_percentiles slat_percentiles percentile_list block_error_percentiles
    significant_figures unified_rw_reporting
    log_entries log_hist_msec log_hist_coarseness log_window_value log_max_value log_offset log_prio
    log_issue_time log_compression log_compression_cpus log_store_compressed log_alternate_epoch
    log_unix_epoch log_alternate_epoch_clock_id
    """
# Those of libaio, io_uring and io_uring_cmd.
_FIO_ENGINE_OPTIONS = """
    userspace_reap libaio_vectored nowait hipri fixedbufs registerfiles sqthread_poll
    sqthread_poll_cpu nonvectored uncached force_async cmd_type readfua writefua verify_mode deac
    cmdprio cmdprio_percentage cmdprio_class cmdprio_hint cmdprio_bssplit
    md_per_io_size pi_act pi_chk apptag apptag_mask
    """
# Those that only SPDK's two plugins have.
FIO_PLUGIN_OPTIONS = """
    spdk_mem spdk_single_seg log_flags zone_append mem_size_mb enable_interrupts digest_enable
    enable_wrr arbitration_burst low_weight medium_weight high_weight wrr_priority
    enable_sgl sge_size disable_pcie_sgl_merge bit_bucket_data_len print_qid_mappings spdk_tracing
    """

_FIO = OptionList(
    "a plan",
    allowed=[
        (_FIO_CORE_OPTIONS + _FIO_ENGINE_OPTIONS + FIO_PLUGIN_OPTIONS, *_PLAIN),
        ("description", _FIO_TEXT, "one line without # or ;"),
        # fio reads a pattern from the file that is named between single quotes.
        (
            "buffer_pattern verify_pattern",
            rf"(?!.*'){_FIO_TEXT}",
            '0xdeadbeef or "text", which names no file',
        ),
        # fio truncates or overwrites a file that is named after a colon.
        (
            "mem iomem",
            "malloc|shm|shmhuge|mmap|mmapshared|mmaphuge|cudamalloc",
            "malloc, shmhuge or mmaphuge, without a file for fio to overwrite",
        ),
        # `uncor` leaves the blocks unreadable.
        ("write_mode", "write|zeroes|verify", "write, zeroes or verify"),
    ],
    causes=[
        (
            """name filename filename_format filetype directory opendir nrfiles nr_files ioengine
            rw readwrite rwmix* bs blocksize bsrange blocksize_range bssplit iodepth numjobs
            runtime timeout ramp_time ramp_size time_based startdelay stonewall wait_for*
            new_group group_reporting thread cpus_allowed* cpumask numa_cpu_nodes ioscheduler
            direct buffered create_only verify_only allow_mounted_write allow_file_create
            write_*_log log_avg_msec per_job_logs
            spdk_conf spdk_json_conf spdk_rpc_listen_addr env_context hostnqn""",
            _OURS,
        ),
        ("exec_*", "a plan may run no command"),
        ("profile", "fio would run jobs of its own"),
        ("include *_iolog* replay_* merge_blktrace_* dp_scheme cgroup*", _NAMES_A_FILE),
        ("unlink*", "fio would remove the file or the device's node"),
        ("file_append fill_device fill_fs create_on_open", "the scratch file would grow"),
        ("trim_percentage trim_backlog initial_zone_reset", "it would discard data"),
        ("percentage_sequential", "fio no longer takes it. Use percentage_random"),
        ("enable_vmd", _OTHER_DRIVES),
        ("shm_id", _JOINS_SPDK),
    ],
)

_PERF = OptionList(
    "a plan",
    allowed=[
        (
            """mem_single_seg no_huge enforce_numa disable_sq_cmb enable_interrupt
            no_shst_notification enable_tcp_hdgst enable_tcp_ddgst enable_ktls disable_ktls
            enable_sw_latency_tracking enable_ssd_latency_tracking cpu_usage transport_stats
            enable_debug""",
            *_SWITCH,
        ),
        (
            """io_queue_size io_unit_size num_unused_qpairs buffer_alignment hugemem_size
            max_completion_per_poll metadata zipf iova_mode vfio_vf_token keepalive
            default_sock_impl enable_zcopy disable_zcopy zerocopy_threshold
            zerocopy_threshold_sock_impl tls_version psk_key transport_tos rdma_srq_size
            continue_on_error skip_errors log_level logflag""",
            *_PLAIN,
        ),
        ("psk_identity", r"[^\x00-\x1f]+", "psk.example"),
        ("psk_path dhchap_key dhchap_ctrlr_key", *_PATH),  # perf only reads these files.
    ],
    causes=[
        (
            """io_depth io_size io_pattern rwmixread time warmup_time number_ios core_mask transport
            use_every_core num_qpairs allowed_pci_addr enable_uring env_context""",
            _OURS,
        ),
        ("help*", "perf would measure nothing"),
        ("enable_vmd", _OTHER_DRIVES),
        ("shmem_grp_id", _JOINS_SPDK),
    ],
)

# nvme-cli joins the values with commas for the kernel, so a comma could start another address.
_CONNECT = OptionList(
    "a plan",
    allowed=[
        (
            """hdr_digest data_digest tls concat duplicate_connect disable_sqflow idempotent
            no_retries no_ioctl_probing verbose quiet""",
            *_SWITCH,
        ),
        (
            """nr_io_queues nr_write_queues nr_poll_queues queue_size keep_alive_tmo reconnect_delay
            ctrl_loss_tmo fast_io_fail_tmo tos timeout""",
            *_NUMBER,
        ),
        ("host_iface", r"[\w.:@-]+", "eth0"),
        (
            "dhchap_secret dhchap_ctrl_secret keyring tls_key tls_key_identity",
            r"[^\x00-\x1f,]+",
            "a key or its name, without commas",
        ),
    ],
    causes=[
        ("transport nqn traddr trsvcid host_traddr hostnqn hostid", _OURS),
        ("config devid_file owner", _NAMES_A_FILE),
        ("kxchap_*", "write dhchap for kxchap, which every version of nvme-cli takes"),
    ],
)

_ATTACH = OptionList(
    "a plan",
    allowed=[
        (
            """hdgst ddgst prchk_reftag prchk_guard priority hostsvcid num_io_queues max_bdevs
            multipath fabrics_connect_timeout_us ctrlr_loss_timeout_sec reconnect_delay_sec
            fast_io_fail_timeout_sec allow_unrecognized_csi""",
            *_PLAIN,
        ),
        ("psk dhchap_key dhchap_ctrlr_key", r"[^\x00-\x1f]+", "the name of a key"),
    ],
    causes=[("name trtype traddr trsvcid adrfam subnqn hostnqn hostaddr", _OURS)],
)

_TRANSPORT = OptionList(
    "a plan",
    allowed=[
        (
            """max_queue_depth max_io_qpairs_per_ctrlr max_aq_depth in_capsule_data_size max_io_size
            io_unit_size num_shared_buffers buf_cache_size iobuf_small_cache_size
            iobuf_large_cache_size dif_insert_or_strip zcopy abort_timeout_sec ack_timeout
            acceptor_poll_rate data_wr_pool_size disable_command_passthru kas min_kato
            c2h_success control_msg_num sock_priority
            num_cqe max_srq_depth no_srq no_wr_batching acceptor_backlog""",
            *_PLAIN,
        )
    ],
    causes=[("trtype tgt_name", _OURS)],
)

# A port's parameters differ between kernels, and each ends with the port, which is the run's own.
_PORT = OptionList(
    "a plan",
    allowed=[("param_* addr_treq addr_tsas", *_PLAIN)],
    causes=[("addr_trtype addr_traddr addr_trsvcid addr_adrfam", _OURS)],
)

ALLOWED = {
    "fio_options": _FIO,
    "perf_options": _PERF,
    "connect_options": _CONNECT,
    "attach_options": _ATTACH,
    "transport_options": _TRANSPORT,
    "port_options": _PORT,
}

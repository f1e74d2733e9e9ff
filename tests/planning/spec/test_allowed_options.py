"""The options that a plan passes through to the tools: what is refused, and what still goes."""

import os
import re
import subprocess
from functools import cache
from pathlib import Path

import pytest
import tomlkit

from nvmelab.formats.fio.job_options import ALIASES, JOB_OPTIONS
from nvmelab.model.errors import InputError
from nvmelab.model.plan import OPTION_TABLES
from nvmelab.planning.spec.allowed_options import ALLOWED, FIO_PLUGIN_OPTIONS
from nvmelab.planning.spec.options import check_options
from tests.planning.labs import commands, lab_of, one_experiment, steps_of

FIO = ALLOWED["fio_options"]
REVIEWED_FIO = (3, 41)
ENGINES = ("libaio", "io_uring", "io_uring_cmd")


def check(key, value):
    check_options(*key.split("."), value, "plan.toml")


@pytest.mark.parametrize(
    ("key", "value", "cause"),
    [
        # Files that would be written, removed or read.
        ("fio_options.mem", "mmap:/srv/data", "without a file"),
        ("fio_options.mem", "mmap:data", "without a file"),
        ("fio_options.iomem", "mmapshared:/dev/shm/data", "without a file"),
        ("fio_options.mem", "mmaphuge:/dev/hugepages/guest", "without a file"),
        ("fio_options.mem", "malloc,mmap:data", "without a file"),
        ("fio_options.spdk_rpc_listen_addr", "/srv/data", "nvmelab sets this itself"),
        ("fio_options.cgroup", "../../srv", "file"),
        ("fio_options.dp_scheme", "/srv/data", "file"),
        ("fio_options.buffer_pattern", "'/srv/data'", "no file"),
        ("fio_options.verify_pattern", "0x12'data'", "no file"),
        ("fio_options.filetype", "file", "nvmelab sets this itself"),
        ("fio_options.nr_files", 2, "nvmelab sets this itself"),
        ("fio_options.file_append", True, "grow"),
        ("fio_options.fill_fs", True, "grow"),
        ("fio_options.create_on_open", True, "grow"),
        ("connect_options.devid_file", "/srv/data", "file"),
        # Programs, and other loads.
        ("fio_options.exec_prerun", "true", "no command"),
        ("fio_options.profile", "tiobench", "jobs of its own"),
        ("fio_options.write_mode", "uncor", "write, zeroes or verify"),
        ("fio_options.verify_only", True, "nvmelab sets this itself"),
        # Other devices, processes and addresses.
        ("fio_options.enable_vmd", 1, "other drives"),
        ("fio_options.shm_id", 0, "another SPDK process"),
        ("perf_options.shmem_grp_id", 0, "another SPDK process"),
        ("connect_options.dhchap_secret", "QQQQ,traddr=192.0.2.9", "without commas"),
        ("connect_options.host_iface", "eth0,traddr=192.0.2.9", "eth0"),
        # A bare flag would take the next argument, which is the port, as its value.
        ("connect_options.keyring", True, "expected"),
        ("perf_options.psk_path", True, "expected"),
        # What fio would expand, cut, or read as a second line.
        ("fio_options.size", "$mb_memory*2", "not expanded"),
        ("fio_options.description", "$(true)", "not expanded"),
        ("fio_options.description", "a\nunlink=1", "expected"),
        ("fio_options.description", "a;b", "expected"),
        ("fio_options.description", "a" * 8179 + "unlink=1", "longer than"),
        ("fio_options.description", "🙂" * 2044 + "aaaunlink=1", "longer than"),
        # Names are whole and exact, and one that nobody has reviewed is refused.
        ("fio_options.MEM", "malloc", "a name has"),
        ("fio_options.rate_iop", 5, "Did you mean 'rate_iops'?"),
        ("connect_options.conf", "other.json", "not among the options"),
        *((f"{table}.brand_new", 1, "not among the options") for table in OPTION_TABLES),
    ],
    ids=lambda each: ascii(each)[:40],
)
def test_an_option_that_could_do_harm_is_refused(key, value, cause):
    with pytest.raises(InputError, match=re.escape(cause)) as raised:
        check(key, value)
    assert key in str(raised.value) and "QQQQ" not in str(raised.value)


HARMLESS_FIO = {
    "mem": "mmap",
    "mem_align": "4k",
    "hugepage-size": "2m",
    "description": "Tuesday's `second` try, é",
    "size": "2m",
    "randseed": "0x1f",
    "rate": "10m,",
    "random_distribution": "zoned:60/10:40/90",
    "buffer_pattern": '0xdead"text"-12',
    "continue_on_error": "read",
    "ignore_error": "EAGAIN,ENOSPC:122",
    "steadystate": "iops_slope:0.3%",
    "ss_dur": "30s",
    "refill_buffers": True,
    "userspace_reap": False,
    "nice": -1,
    "latency_percentile": 99.9,
}


def load_commands(tmp_path, keys, *assignments):
    """The text of the job file, and the arguments of the run, of a plan's last measurement."""
    steps = steps_of(one_experiment(tmp_path, keys), lab_of("local"), *assignments)
    step = [each for each in steps if each.run][-1]
    return commands(step, "write_file")[-1][2], commands(step, "fio_run")[-1][2:]


def parsed_by_fio(tmp_path, job, *arguments):
    (tmp_path / "scratch").write_bytes(bytes(1 << 22))
    (tmp_path / "job.fio").write_text(re.sub(r"(?m)^filename=.*", "filename=scratch", job))
    call = ["fio", "--parse-only", *arguments, "job.fio"]
    done = subprocess.run(call, cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr


def test_harmless_options_reach_fio_as_they_were_written(tmp_path):
    table = tomlkit.dumps(HARMLESS_FIO)
    job, _ = load_commands(tmp_path, f"[experiment.fio_options]\n{table}")
    for name, value in HARMLESS_FIO.items():
        assert f"\n{name}={int(value) if isinstance(value, bool) else value}\n" in job
    parsed_by_fio(tmp_path, job)


@pytest.mark.parametrize(
    "keys",
    [
        'pattern = "randrw"\nread_pct = 100',
        'pattern = "rw"\nread_pct = 100',
        'tenants.one = { pattern = "randrw", read_pct = 100 }',
        'job_file = "mix.fio"',
        'job_file = "strided.fio"',
    ],
)
def test_a_mix_of_reads_alone_passes_fios_read_only_guard(tmp_path, keys):
    (tmp_path / "mix.fio").write_text("[mix]\nrw=randrw\nrwmixwrite=0\n")
    (tmp_path / "strided.fio").write_text("[mix]\nrw=readwrite:8k\nrwmixread=100\n")
    job, arguments = load_commands(tmp_path, keys)
    assert "--readonly" in arguments
    assert ("\nrw=read:8k\n" in job) == ("strided" in keys)
    parsed_by_fio(tmp_path, job, *arguments)


def test_a_size_beyond_the_scratch_file_is_refused_as_fio_would_remove_that_file(tmp_path):
    with pytest.raises(InputError, match="fio_options: its size and offset reach beyond"):
        load_commands(tmp_path, 'pattern = "write"', "fio_options.size=1t")
    assert "size=1t" in load_commands(tmp_path, 'pattern = "read"', "fio_options.size=1t")[0]


def fio_says(argument):
    return subprocess.run(["fio", argument], capture_output=True, text=True).stdout


@cache
def fio_help(name):
    asks = (f"--cmdhelp={name}", *(f"--enghelp={engine},{name}" for engine in ENGINES))
    texts = (fio_says(ask) for ask in asks)
    return next((text for text in texts if " type: " in text and "closest" not in text), "")


def undecided(options, names):
    return sorted(name for name in names if not (options.form_of(name) or options.cause_of(name)))


def test_the_list_agrees_with_the_real_fio():
    version = tuple(map(int, re.findall(r"\d+", fio_says("--version"))[:2]))
    lists = (fio_says(ask) for ask in ("--cmdhelp=all", *(f"--enghelp={e}" for e in ENGINES)))
    listed = set(re.findall(r"(?m)^ *([\w-]+) *: ", "".join(lists)))
    assert len(listed) > 200
    allowed = FIO.forms.keys() - {*FIO_PLUGIN_OPTIONS.split()}
    helps = {name: fio_help(name) for name in listed | allowed}
    aliases = {
        alias: name
        for name, text in helps.items()
        for alias in re.findall(r"alias: ([\w-]+)", text)
        if alias != name
    }
    assert aliases["iomem"] == "mem"
    if version <= REVIEWED_FIO:
        assert undecided(FIO, {*listed, *aliases}) == []
    if version >= REVIEWED_FIO:
        not_always_built = {"gpu_dev_id", "numa_mem_policy"}
        ignored_by_fio = {"flow_watermark", "verifysort", "verifysort_nr"}
        assert {name for name in allowed if not helps[name]} <= not_always_built | ignored_by_fio
    assert [each for each in aliases.items() if len({*map(FIO.form_of, each)}) > 1] == []
    # fio keeps paths and commands as strings without a list of valid values.
    free = {n for n in allowed if "(opt=bla)" in helps[n] and "valid values" not in helps[n]}
    assert free <= {
        *("description", "buffer_pattern", "verify_pattern", "ignore_error", "pi_chk"),
        *("log_compression_cpus", "verify_async_cpus", "numa_mem_policy", "plids", "fdp_pli"),
        *("cmdprio_bssplit", "replay_skip", "randseed", "filesize", "lockmem", "number_ios"),
        *("verify_backlog", "zonesize", "zonecapacity", "zonerange"),
    }


def test_a_plan_may_set_what_a_job_file_may_unless_it_has_a_key_for_it():
    names = {
        *JOB_OPTIONS.forms,
        *(alias for alias in ALIASES if ALIASES[alias] in JOB_OPTIONS.forms),
    }
    assert {ALIASES.get(name, name) for name in names if not FIO.form_of(name)} == {
        *("rw", "rwmixread", "rwmixwrite", "bs", "bsrange", "bssplit", "iodepth", "numjobs")
    }


@pytest.mark.spdk
@pytest.mark.parametrize(
    ("table", "source", "pattern"),
    [
        ("fio_options", "app/fio/bdev/fio_plugin.c", r'\.name\s*= "(\w+)",\s*\.lname'),
        ("fio_options", "app/fio/nvme/fio_plugin.c", r'\.name\s*= "(\w+)",\s*\.lname'),
        ("perf_options", "app/spdk_nvme_perf/perf.c", r'\{"([\w-]+) ?",\s*\w+_argument'),
    ],
)
def test_each_option_in_spdks_source_is_allowed_or_has_a_cause(table, source, pattern):
    if not os.environ.get("SPDK_DIR"):
        pytest.skip("SPDK_DIR is not set")
    names = re.findall(pattern, Path(os.environ["SPDK_DIR"], source).read_text())
    assert len(names) > 5
    assert undecided(ALLOWED[table], (name.replace("-", "_") for name in names)) == []


@pytest.mark.parametrize(
    ("key", "value"),
    [
        ("fio_options.pi_chk", "GUARD|REFTAG"),
        ("fio_options.size", "(2*1024^2)"),
        ("fio_options.spdk_mem", 2048),
        ("perf_options.zipf", 1.2),
        ("perf_options.metadata", "PRACT=0,PRCHK=GUARD|REFTAG"),
        ("perf_options.psk-path", "/etc/nvme/the key"),
        ("perf_options.disable_sq_cmb", True),
        ("connect_options.ctrl-loss-tmo", -1),
        ("connect_options.nr_poll_queues", False),
        ("connect_options.tls_key", "NVMeTLSkey-1:01:QQQQ+/==:"),
        ("connect_options.host_iface", "eth0.100"),
        ("attach_options.multipath", "failover"),
        ("transport_options.c2h_success", False),
        ("port_options.addr_treq", "not required"),
        ("port_options.param_of_a_vendor", 1),
    ],
)
def test_a_harmless_option_of_any_tool_is_allowed(key, value):
    check(key, value)
    with pytest.raises(InputError):
        check(key, f"{value}\n")

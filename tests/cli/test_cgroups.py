"""The many layouts of cgroups, on fake trees."""

import shutil

import pytest

from support.fakes import V2_MOUNT, Cgroup
from support.project import GIB
from support.sizer import codes, finding, limits, plan, refusal

V1_UNLIMITED = 9223372036854771712
V1_MOUNTS = (
    "31 30 0:27 {root} /sys/fs/cgroup/cpu,cpuacct rw - cgroup cgroup rw,cpu,cpuacct\n"
    "32 30 0:28 {root} /sys/fs/cgroup/cpuset rw - cgroup cgroup rw,cpuset\n"
    "33 30 0:29 {root} /sys/fs/cgroup/memory rw - cgroup cgroup rw,memory\n"
    "34 30 0:30 {root} /sys/fs/cgroup/systemd rw - cgroup cgroup rw,name=systemd\n"
)


def make_v1(machine, path="/docker/abc", *, root="/", quota=400000, period=100000, memory=4 * GIB):
    machine.write("proc/self/mountinfo", V1_MOUNTS.format(root=root))
    machine.write(
        "proc/self/cgroup",
        f"5:memory:{path}\n4:cpu,cpuacct:{path}\n3:cpuset:{path}\n1:name=systemd:/x\n0::/x\n",
    )
    leaf = "" if root == path else path
    machine.write(f"sys/fs/cgroup/cpu,cpuacct{leaf}/cpu.cfs_quota_us", f"{quota}\n")
    machine.write(f"sys/fs/cgroup/cpu,cpuacct{leaf}/cpu.cfs_period_us", f"{period}\n")
    machine.write(f"sys/fs/cgroup/memory{leaf}/memory.limit_in_bytes", f"{memory}\n")
    machine.write(f"sys/fs/cgroup/cpuset{leaf}/cpuset.cpus", "\n")


def seen(machine, *options):
    return limits(plan(*machine.options, *options))


def test_the_leaf_gives_the_limits(machine):
    machine.own.set(1.5, 3000)
    result = plan(*machine.options)
    assert result["cpu"] | {"origin": ""} == {
        "millicores": 1500,
        "cores": 2,
        "limit": "set",
        "source": "cgroup",
        "origin": "",
    }
    assert result["memory"]["origin"] == str(machine.own.path / "memory.max")


def test_the_smallest_limit_on_the_way_up_wins_for_each_resource(machine):
    machine.own.set(8, 2048)
    machine.pod.set(4, 8192)
    assert seen(machine) == (4, 2048)


def test_quotas_with_different_periods_are_compared_as_rates(machine):
    (machine.own.path / "cpu.max").write_text("60000 10000\n")
    (machine.pod.path / "cpu.max").write_text("2100000 1000000\n")
    assert plan(*machine.options)["cpu"]["cores"] == 3


def test_without_limits_the_plan_is_bounded_and_warns(machine):
    result = plan(*machine.options)
    assert limits(result) == (10, 128 * 1024)
    assert (result["numClients"], result["cpu"]["limit"], result["cpu"]["source"]) == (4, "none", "machine")
    assert codes(result) == ["no-cpu-limit", "no-memory-limit"]
    assert "all 64 CPUs of the node; sized for 10" in finding(result, "no-cpu-limit")["message"]


def test_a_cpuset_and_an_affinity_bound_the_cpus_but_are_no_limit(machine):
    (machine.own.path / "cpuset.cpus.effective").write_text("0-3,8,10\n")
    result = plan(*machine.options)
    assert (result["cpu"]["cores"], result["cpu"]["limit"]) == (6, "none")
    machine.own.set(16, 4096)
    machine.write("proc/self/status", "Cpus_allowed_list:\t2-4\n")
    assert seen(machine) == (3, 4096)


def test_only_the_effective_cpuset_counts_in_v2(machine):
    machine.own.set(8, 4096)
    (machine.own.path / "cpuset.cpus").write_text("100-101\n")
    (machine.own.path / "cpuset.cpus.effective").write_text("\n")
    assert seen(machine) == (8, 4096)


def test_memory_high_and_the_machine_bound_the_memory(machine):
    machine.own.set(128, 1024 * 1024)
    assert seen(machine) == (64, 256 * 1024)
    (machine.pod.path / "memory.high").write_text(f"{3 * GIB}\n")
    assert seen(machine) == (64, 3072)


def test_a_stated_resource_replaces_only_itself_and_is_not_read(machine):
    machine.own.set(4, 4096)
    assert seen(machine, "--memory", "1Ti") == (4, 1024 * 1024)
    (machine.own.path / "cpu.max").write_text("garbled")
    assert seen(machine, "--cpus", 100) == (100, 4096)


def test_a_private_namespace_has_its_limits_at_the_mount_point(machine):
    machine.write("proc/self/cgroup", "0::/\n")
    Cgroup(machine.root / "sys/fs/cgroup", 2, 2000)
    Cgroup(machine.root / "sys/fs", 1, 1000)
    assert seen(machine) == (2, 2000)


@pytest.mark.parametrize("path", ["/../elsewhere", "/not/mounted/here", "/pod/../../x"])
def test_a_path_that_the_mount_does_not_show_falls_back_to_the_mount_point(machine, path):
    machine.write("proc/self/cgroup", f"0::{path}\n")
    Cgroup(machine.root / "sys/fs/cgroup", 3, 3000)
    Cgroup(machine.root / "sys/fs/elsewhere", 1, 1000)
    assert seen(machine) == (3, 3000)


def test_a_mount_root_is_matched_by_whole_names(machine):
    machine.write("proc/self/mountinfo", V2_MOUNT.replace(" / ", " /po ", 1))
    Cgroup(machine.root / "sys/fs/cgroup", 3, 3000)
    Cgroup(machine.root / "sys/fs/cgroupd/own", 1, 1000)
    assert seen(machine) == (3, 3000)


def test_colons_and_spaces_in_paths_and_odd_mount_lines(machine):
    name = "system.slice/pod.slice:cri-containerd:abc def"
    machine.write("proc/self/cgroup", f"0::/{name}\n")
    machine.write(
        "proc/self/mountinfo",
        "garbage\n\n"
        "20 1 0:20 / /empty-source rw - tmpfs  rw\n"
        "21 1 0:21 / /cgroup2 rw - ext4 cgroup2 rw\n"
        f"22 1 0:22 / / rw - overlay overlay lowerdir={'/layer:' * 9000} 1 1 1 / /x rw - cgroup2 x rw\n"
        "30 24 0:26 / /my\\040cgroups\\134x rw shared:4 master:1 unbindable - cgroup2 none rw\n",
    )
    Cgroup(machine.root / "my cgroups\\x" / name, 5, 5000)
    assert seen(machine) == (5, 5000)


def test_of_two_mounts_the_one_that_shows_the_ancestors_is_used(machine):
    machine.write("proc/self/mountinfo", V2_MOUNT + "40 24 0:26 /pod/own /only-leaf rw - cgroup2 none rw\n")
    Cgroup(machine.root / "only-leaf")
    machine.pod.set(4, 4096)
    assert seen(machine) == (4, 4096)


def test_a_mount_on_top_of_another_hides_it(machine):
    machine.write("proc/self/mountinfo", V2_MOUNT + V2_MOUNT.replace(" / ", " /pod/own ", 1))
    Cgroup(machine.root / "sys/fs/cgroup", 6, 6000)
    machine.own.set(1, 1000)
    assert seen(machine) == (6, 6000)


@pytest.mark.parametrize("missing", ["mountinfo", "cgroup"])
def test_no_cgroups_at_all_is_no_limit(machine, missing):
    machine.own.set(4, 4096)
    (machine.root / "proc/self" / missing).unlink()
    assert codes(plan(*machine.options)) == ["no-cpu-limit", "no-memory-limit"]


def test_with_nothing_to_read_the_sizer_asks_for_the_limits(tmp_path):
    assert "pass --cpus" in refusal("plan", "--root", tmp_path, status=1)


@pytest.mark.parametrize("root", ["/", "/docker/abc"], ids=["host view", "container view"])
def test_v1(machine, root):
    make_v1(machine, root=root, quota=125000, period=50000)
    assert seen(machine) == (2.5, 4096)


@pytest.mark.parametrize("huge", [V1_UNLIMITED, 2**63 - 1, 2**64 - 1, 9223372036854710272])
def test_v1_spells_no_limit_as_a_huge_number(machine, huge):
    make_v1(machine, quota=-1, memory=huge)
    assert codes(plan(*machine.options)) == ["no-cpu-limit", "no-memory-limit"]


def test_v1_ancestors_count_even_where_they_are_not_mounted(machine):
    make_v1(machine, root="/docker/abc", memory=V1_UNLIMITED)
    machine.write("sys/fs/cgroup/memory/memory.stat", f"cache 1\nhierarchical_memory_limit {2 * GIB}\n")
    machine.write("sys/fs/cgroup/cpuset/cpuset.effective_cpus", "0-2\n")
    assert seen(machine) == (3, 2048)


def test_a_hybrid_takes_each_controller_from_where_it_is(machine):
    make_v1(machine)
    machine.write("proc/self/cgroup", "0::/pod/own\n5:memory:/docker/abc\n")
    machine.write("proc/self/mountinfo", V1_MOUNTS.format(root="/") + V2_MOUNT)
    machine.own.set(6, 1000)
    assert seen(machine) == (6, 4096)


def test_another_cgroup_turns_the_own_one_off_and_counts_its_ancestors(machine):
    machine.own.set(0.1, 32)
    machine.write("proc/self/status", "Cpus_allowed_list:\t0\n")
    machine.tika.set(8, None)
    machine.pod.set(None, 8192)
    assert seen(machine, "--cgroup", machine.tika.path) == (8, 8192)


def test_a_v1_directory_finds_its_namesakes(machine):
    make_v1(machine)
    (machine.root / "sys/fs/cgroup/cpu").symlink_to("cpu,cpuacct")
    assert seen(machine, "--cgroup", machine.root / "sys/fs/cgroup/memory/docker/abc") == (4, 4096)


def test_a_directory_that_is_no_cgroup_is_named(machine, tmp_path):
    assert f"--cgroup {tmp_path}: not a cgroup" in refusal("plan", "--cgroup", tmp_path, status=1)
    shutil.rmtree(machine.tika.path)
    assert "No such file" in refusal("plan", "--cgroup", machine.tika.path, status=1)


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("cpu.max", ""),
        ("cpu.max", "0 0"),
        ("cpu.max", "1 2 3"),
        ("memory.max", "4G"),
        ("cpuset.cpus.effective", "3-1"),
    ],
)
def test_a_garbled_limit_is_an_error_and_never_no_limit(machine, name, content):
    (machine.pod.path / name).write_text(content)
    assert f"{machine.pod.path / name}: " in refusal("plan", *machine.options, status=1)


def test_this_machines_real_limits_are_readable():
    result = plan()
    assert result["cpu"]["cores"] >= 1
    assert result["memory"]["origin"].startswith(("/proc/", "/sys/"))

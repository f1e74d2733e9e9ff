"""Changing a link's MTU, or taking it down, leaves all that lies on it as it was."""

import pytest

from tests.runners.hosts import SERVER, on_host

pytestmark = pytest.mark.guests

# A port with a VLAN that is up, one that is down, and a macvlan above the first.
NETWORK = """modprobe -a dummy macvlan 8021q
trap 'ip link del port; ip netns del container 2>/dev/null; rmmod macvlan dummy' EXIT
ip link add port up mtu 9000 type dummy; ip address add 198.51.100.1/25 dev port
ip link add link port name port.7 up type vlan id 7; ip address add 198.51.100.129/25 dev port.7
ip link add link port name port.8 mtu 4000 type vlan id 8; ip address add 2001:db8::1/64 dev port.8
ip link add link port.7 name top up mtu 8000 type macvlan
ip route add 203.0.113.0/24 via 198.51.100.130
ip neighbour add 198.51.100.130 lladdr 02:00:00:00:00:01 dev port.7
state() {
    for name in port port.7 port.8 top; do
        cat /sys/class/net/$name/{mtu,flags}; ip -brief address show dev $name scope global
    done
    ip route; ip neighbour show nud permanent
}
state >before
"""
LINK_DOWN = "fault_begin 0 0; link_down 198.51.100.1 198.51.100.2"


@pytest.mark.parametrize(
    "change",
    ["mtu_set 1500 198.51.100.1", "mtu_set 9600 198.51.100.129", LINK_DOWN],
    ids=["a lower MTU", "a higher MTU", "link-down"],
)
def test_what_lies_on_a_port_ends_as_it_began(booted_guests, change):
    script = f"{change}; state >during; undo_through run; state | diff before -; cmp before during"
    done = on_host(booted_guests, SERVER, NETWORK + script)
    assert done.stdout.startswith("before during differ"), done.stdout + done.stderr


@pytest.mark.parametrize("change", ["mtu_set 1500 198.51.100.1", LINK_DOWN], ids=["MTU", "down"])
def test_a_port_that_carries_a_containers_interface_is_left_alone(booted_guests, change):
    script = f"""ip netns add container
    ip link add link port.7 name theirs netns container type macvlan
    ({change}) || state | diff before -"""
    done = on_host(booted_guests, SERVER, NETWORK + script)
    assert "theirs, of another network namespace" in done.stderr and not done.stdout


@pytest.mark.parametrize(
    "blinding",
    ["ss() { return 1; }", 'ip() { [[ $* != *default* ]] && command ip "$@"; }'],
    ids=["connections", "routes"],
)
def test_a_link_whose_users_cannot_be_listed_stays_up(booted_guests, blinding):
    script = f"({blinding}; {LINK_DOWN}) || state | diff before -"
    done = on_host(booted_guests, SERVER, NETWORK + script)
    assert "cannot be listed" in done.stderr and not done.stdout

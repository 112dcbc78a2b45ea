"""Writes captures of AH and ESP as Scapy makes them, with key files, into the current folder."""

import itertools
import random

from scapy.layers.inet import ICMP, IP, UDP, IPOption_Router_Alert, IPOption_RR
from scapy.layers.inet6 import (HBHOptUnknown, ICMPv6EchoReply, ICMPv6EchoRequest, IPv6, IPv6ExtHdrHopByHop,
                                IPv6ExtHdrRouting)
from scapy.layers.ipsec import AH, ESP, SecurityAssociation
from scapy.layers.l2 import Ether
from scapy.utils import wrpcap

SECRET = b"what only the two ends may read"
ENDS = {4: ("192.0.2.1", "192.0.2.2"), 6: ("2001:db8::1", "2001:db8::2")}
GATEWAYS = {4: ("198.51.100.1", "198.51.100.2"), 6: ("2001:db8:f::1", "2001:db8:f::2")}
HEADER = {4: IP, 6: IPv6}
# Our name, Scapy's, and the size of the key.
CIPHERS = [("null", "NULL", 0), ("des-cbc", "DES", 8), ("3des-cbc", "3DES", 24)]
CIPHERS += [("aes-cbc", "AES-CBC", size) for size in (16, 24, 32)]
GCM = [("aes-gcm-16", "AES-GCM", size) for size in (20, 28, 36)]
HMACS = [("hmac-md5-96", "HMAC-MD5-96", 16), ("hmac-sha1-96", "HMAC-SHA1-96", 20),
         ("hmac-sha256-128", "SHA2-256-128", 32), ("hmac-sha384-192", "SHA2-384-192", 48),
         ("hmac-sha512-256", "SHA2-512-256", 64)]
NONE = ("none", "NULL", 0)

rng = random.Random(1)
spis = itertools.count(0x1000)
key_files = {"right": "", "wrong-encryption": "", "wrong-integrity": ""}


def association(cipher, hmac, outer=None, reply=False, settings="", **options):
    """AH if there is no cipher; tunnel mode if there is an outer version."""
    spi, keys = next(spis), {}
    for name in key_files:
        key_files[name] += f'[[sa]]\nspi = {spi}\nprotocol = "{"esp" if cipher else "ah"}"\n{settings}'
    for setting, algorithm in (("encryption", cipher), ("integrity", hmac)):
        ours, _, size = algorithm or (None, None, 0)
        keys[setting] = rng.randbytes(size) or None
        for name in key_files:
            key = rng.randbytes(size) if name == f"wrong-{setting}" else keys[setting]
            key_files[name] += f'{setting} = "{ours}"\n' if ours else ""
            key_files[name] += f'{setting}_key = "{key.hex()}"\n' if size else ""
    if outer:
        src, dst = GATEWAYS[outer][::-1 if reply else 1]
        options["tunnel_header"] = HEADER[outer](src=src, dst=dst)
    if cipher:
        options.update(crypt_algo=cipher[1], crypt_key=keys["encryption"])
    return SecurityAssociation(ESP if cipher else AH, spi=spi, auth_algo=(hmac or NONE)[1],
                               auth_key=keys["integrity"], **options)


def header(version, reply=False, **fields):
    src, dst = ENDS[version][::-1 if reply else 1]
    return HEADER[version](src=src, dst=dst, **fields)


def echo(version, number, reply=False, **fields):
    if version == 4:
        return header(4, reply) / ICMP(type=0 if reply else 8, id=7, seq=number, **fields) / SECRET
    kind = ICMPv6EchoReply if reply else ICMPv6EchoRequest
    return header(6, reply) / kind(id=7, seq=number, data=SECRET, **fields)


def rebuilt(packet):
    """The packet as it is on the wire, with no field left to compute."""
    return HEADER[packet.version](bytes(packet))


def write(name, packets):
    frames = []
    for index, packet in enumerate(packets):
        data = bytes(packet)
        frame = Ether(src="02:00:00:00:00:01", dst="02:00:00:00:00:02", type=0x800 if data[0] >> 4 == 4 else 0x86dd)
        frames.append(frame / data)
        frames[-1].time = 1_800_000_000 + index * 0.1
    wrpcap(f"{name}.pcap", frames)
    with open(f"{name}.frames", "w", encoding="utf-8") as lines:
        lines.writelines(f"{bytes(frame).hex()}\n" for frame in frames)


def damaged(packet):
    return bytes(packet)[:-1] + bytes([bytes(packet)[-1] ^ 1])


def every_algorithm():
    suites = list(itertools.product(CIPHERS, HMACS)) + [(gcm, None) for gcm in GCM] + [(None, hmac) for hmac in HMACS]
    suites += [(cipher, NONE) for cipher in CIPHERS[1:]]
    numbers = itertools.count(1)
    for (cipher, hmac), inner, outer in itertools.product(suites, (4, 6), (None, 4, 6)):
        sa = association(cipher, hmac, outer)
        yield sa.encrypt(rebuilt(echo(inner, next(numbers))))
        datagram = header(inner) / UDP(sport=40000, dport=next(numbers) + 10000) / SECRET[:rng.randrange(20)]
        yield sa.encrypt(rebuilt(datagram))


def in_transit():
    """AH with fields that routers have changed since it was signed."""
    datagram = UDP(sport=40000, dport=40001) / SECRET
    sa = association(None, HMACS[1])
    options = [IPOption_Router_Alert(), IPOption_RR(routers=["0.0.0.0"])]
    packet = sa.encrypt(rebuilt(header(4, options=options) / datagram))
    packet.ttl, packet.tos, packet.flags = 60, 0x2b, "DF"
    packet.options[1].routers, packet.options[1].pointer = ["192.0.2.9"], 8
    del packet.chksum
    yield packet

    hop_by_hop = IPv6ExtHdrHopByHop(options=[HBHOptUnknown(otype=0x3e, optdata=b"sent")])
    packet = sa.encrypt(rebuilt(header(6) / hop_by_hop / datagram))
    packet.hlim, packet.tc, packet.fl = 60, 0x2b, 5
    yield bytes(packet).replace(b"sent", b"seen")

    route = IPv6ExtHdrRouting(type=2, segleft=1, addresses=["2001:db8:1::2"])
    yield sa.encrypt(rebuilt(header(6) / route / datagram))


def extended_and_in_udp():
    for cipher, hmac in ((GCM[0], None), (None, HMACS[2])):
        sa = association(cipher, hmac, settings="esn = true\nesn_high = 5\nreplay_window = 64\n", esn_en=True)
        for high, low in ((5, 0xffff_ffff), (6, 1)):
            yield sa.encrypt(rebuilt(echo(6, low % 1000 + sa.spi)), seq_num=low, esn_en=True, esn=high)
    esp = association(CIPHERS[3], HMACS[1], 4).encrypt(rebuilt(echo(4, 1)))
    yield IP(src=esp.src, dst=esp.dst) / UDP(sport=61000, dport=4500, chksum=0) / bytes(esp[ESP])


def faults():
    for cipher, hmac in ((CIPHERS[3], HMACS[1]), (GCM[0], None), (None, HMACS[1])):
        sa = association(cipher, hmac)
        yield sa.encrypt(rebuilt(echo(6, sa.spi)))
        yield damaged(sa.encrypt(rebuilt(echo(6, sa.spi + 100))))
    sa = association(GCM[0], None, 4, settings='inner_dst = "192.0.2.2"\n')
    yield sa.encrypt(rebuilt(echo(4, 1, chksum=1)), iv=bytes(8))
    yield sa.encrypt(rebuilt(echo(4, 2)), iv=bytes(8))
    yield sa.encrypt(rebuilt(echo(4, 3)), seq_num=2)
    yield sa.encrypt(rebuilt(echo(4, 4, reply=True)), seq_num=3)
    # Reuse in an association with more packets than are remembered.
    sa = association(GCM[0], None)
    for index, number in enumerate([*range(1, 31), 20]):
        yield sa.encrypt(rebuilt(echo(6, index)), seq_num=number)


def conversations():
    """The second end gets a new packet, a replay and a forgery, and answers only the first or all of them."""
    there = association(CIPHERS[3], HMACS[2], settings="replay_window = 64\n")
    back = association(CIPHERS[3], HMACS[2], reply=True)
    first, second, third = (there.encrypt(rebuilt(echo(6, number))) for number in (1, 2, 3))
    answers = [back.encrypt(rebuilt(echo(6, number, reply=True))) for number in (1, 2, 2, 3)]
    # Time for the deadlines to pass.
    idle = [there.encrypt(rebuilt(header(6) / UDP(sport=40000, dport=40001) / SECRET)) for _ in range(15)]
    write("careful", [first, answers[0], second, answers[1], second, damaged(third)] + idle)
    write("careless", [first, answers[0], second, answers[1], second, answers[2], damaged(third), answers[3]] + idle)


write("algorithms", every_algorithm())
write("transit", in_transit())
write("extended", extended_and_in_udp())
write("faults", faults())
conversations()
for file_name, text in key_files.items():
    with open(f"{file_name}.toml", "w", encoding="utf-8") as file:
        file.write(text)

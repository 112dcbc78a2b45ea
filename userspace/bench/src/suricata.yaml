%YAML 1.1
---
# Suricata at its fastest for the job that wirejudge does: decoder and stream rules, no application parser, no output.

default-rule-path: /etc/suricata/rules
rule-files:
  - decoder-events.rules
  - stream-events.rules
classification-file: /etc/suricata/classification.config
reference-config-file: /etc/suricata/reference.config

detect:
  prefilter:
    default: auto

# Room for every flow: one that Suricata cannot track is one that it does not check.
flow:
  memcap: 1gb
stream:
  memcap: 1gb
  reassembly:
    memcap: 1gb

stats:
  enabled: no
logging:
  default-log-level: notice
  outputs:
    - console:
        enabled: yes

app-layer:
  protocols:
    bittorrent-dht: {enabled: no}
    dcerpc: {enabled: no}
    dhcp: {enabled: no}
    dnp3: {enabled: no}
    dns: {enabled: no}
    enip: {enabled: no}
    ftp: {enabled: no}
    http: {enabled: no}
    http2: {enabled: no}
    ike: {enabled: no}
    imap: {enabled: no}
    krb5: {enabled: no}
    modbus: {enabled: no}
    mqtt: {enabled: no}
    nfs: {enabled: no}
    ntp: {enabled: no}
    pgsql: {enabled: no}
    quic: {enabled: no}
    rdp: {enabled: no}
    rfb: {enabled: no}
    sip: {enabled: no}
    smb: {enabled: no}
    smtp: {enabled: no}
    snmp: {enabled: no}
    ssh: {enabled: no}
    telnet: {enabled: no}
    tftp: {enabled: no}
    tls: {enabled: no}

# On a live link: as much room as we have, where that can be set.
af-packet:
  - interface: default
    cluster-id: 99
    cluster-type: cluster_flow
    use-mmap: yes
    tpacket-v3: yes
    ring-size: 100000
    block-size: 1048576
af-xdp:
  - interface: default
    enable-busy-poll: no

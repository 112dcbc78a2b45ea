// lwIP as a host behind the lab's TAP device.

#include <err.h>
#include <fcntl.h>
#include <linux/if.h>
#include <linux/if_tun.h>
#include <netinet/in.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <time.h>
#include <unistd.h>

#define LWIP_DONT_PROVIDE_BYTEORDER_FUNCTIONS
#include "lwip/ethip6.h"
#include "lwip/icmp6.h"
#include "lwip/init.h"
#include "lwip/mld6.h"
#include "lwip/raw.h"
#include "lwip/timeouts.h"
#include "netif/ethernet.h"

enum { MTU = 1500, LONGEST_FRAME = MTU + SIZEOF_ETH_HDR, CONTROL_PORT = 7000 };

static int tap;
static struct netif port;

u32_t sys_now(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (u32_t)(now.tv_sec * 1000 + now.tv_nsec / 1000000);
}

unsigned int lwip_port_rand(void) { return arc4random(); }

static err_t transmit(struct netif *netif, struct pbuf *packet) {
    (void)netif;
    char frame[LONGEST_FRAME];
    if (packet->tot_len > sizeof frame) return ERR_BUF;
    return write(tap, frame, pbuf_copy_partial(packet, frame, sizeof frame, 0)) < 0 ? ERR_IF : ERR_OK;
}

static void receive(void) {
    char frame[LONGEST_FRAME];
    ssize_t length = read(tap, frame, sizeof frame);
    struct pbuf *packet = length < 0 ? NULL : pbuf_alloc(PBUF_RAW, (u16_t)length, PBUF_RAM);
    if (!packet) err(1, "cannot take a frame");
    pbuf_take(packet, frame, (u16_t)length);
    ethernet_input(packet, &port);
}

static err_t describe(struct netif *netif) {
    netif->hwaddr_len = ETH_HWADDR_LEN;
    memcpy(netif->hwaddr, (u8_t[]){2, 0, 0, 0, 0, 2}, ETH_HWADDR_LEN);
    netif->mtu = MTU;
    netif->flags = NETIF_FLAG_BROADCAST | NETIF_FLAG_ETHERNET | NETIF_FLAG_MLD6;
    netif->output_ip6 = ethip6_output;
    netif->linkoutput = transmit;
    return ERR_OK;
}

static void ping(const ip6_addr_t *to, u16_t size) {
    struct raw_pcb *pcb = raw_new_ip6(IP6_NEXTH_ICMP6);
    struct pbuf *request = pbuf_alloc(PBUF_IP, sizeof(struct icmp6_echo_hdr) + size, PBUF_RAM);
    if (!pcb || !request) errx(1, "out of memory");
    pcb->chksum_reqd = 1;
    pcb->chksum_offset = offsetof(struct icmp6_echo_hdr, chksum);
    memset(request->payload, 0, request->len);
    pbuf_put_at(request, 0, ICMP6_TYPE_EREQ);
    raw_sendto(pcb, request, to);
    pbuf_free(request);
    raw_remove(pcb);
}

// A line is an operation, an address and perhaps a number.
static void obey(const char *line) {
    char operation[16], text[IP6ADDR_STRLEN_MAX];
    u16_t number = 0;
    ip6_addr_t address;
    if (sscanf(line, "%15s %45s %hu", operation, text, &number) < 2 || !ip6addr_aton(text, &address))
        errx(1, "cannot read: %s", line);
    ip6_addr_assign_zone(&address, IP6_UNKNOWN, &port);

    if (!strcmp(operation, "ping")) {
        ping(&address, number);
    } else if (!strcmp(operation, "join")) {
        mld6_joingroup_netif(&port, &address);
    } else if (!strcmp(operation, "leave")) {
        mld6_leavegroup_netif(&port, &address);
    } else if (!strcmp(operation, "add_address")) {
        netif_add_ip6_address(&port, &address, NULL);
    } else if (!strcmp(operation, "remove_address")) {
        s8_t slot = netif_get_ip6_addr_match(&port, &address);
        if (slot >= 0) netif_ip6_addr_set_state(&port, slot, IP6_ADDR_INVALID);
    } else {
        errx(1, "no such operation: %s", operation);
    }
}

int main(void) {
    struct ifreq device = {.ifr_name = "dut0", .ifr_flags = IFF_TAP | IFF_NO_PI};
    tap = open("/dev/net/tun", O_RDWR);
    if (tap < 0 || ioctl(tap, TUNSETIFF, &device) < 0) err(1, "cannot open dut0");

    struct sockaddr_in own = {AF_INET, htons(CONTROL_PORT), {htonl(INADDR_LOOPBACK)}, {0}};
    int control = socket(AF_INET, SOCK_DGRAM, 0);
    if (bind(control, (struct sockaddr *)&own, sizeof own) < 0) err(1, "cannot open the control port");

    lwip_init();
    netif_set_default(netif_add_noaddr(&port, NULL, describe, ethernet_input));
    netif_create_ip6_linklocal_address(&port, 1);
    port.ip6_autoconfig_enabled = 1;
    obey("add_address 2001:db8::2");
    netif_set_link_up(&port);
    netif_set_up(&port);

    for (;;) {
        struct pollfd ready[] = {{.fd = tap, .events = POLLIN}, {.fd = control, .events = POLLIN}};
        poll(ready, 2, (int)sys_timeouts_sleeptime());
        sys_check_timeouts();
        char line[128] = {0};
        if (ready[0].revents) receive();
        if (ready[1].revents && recv(control, line, sizeof line - 1, 0) > 0) obey(line);
    }
}

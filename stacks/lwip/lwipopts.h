// lwIP as an IPv6 host with no threads. What is not set here is lwIP's default.
#pragma once

#define NO_SYS 1
#define SYS_LIGHTWEIGHT_PROT 0
#define LWIP_NETCONN 0
#define LWIP_SOCKET 0

#define LWIP_IPV4 0
#define LWIP_IPV6 1
#define LWIP_ETHERNET 1
#define LWIP_RAW 1
#define LWIP_MULTICAST_PING 1

// No test is to fail for want of memory, which is each port's own choice.
#define MEM_LIBC_MALLOC 1
#define MEMP_MEM_MALLOC 1
#define LWIP_IPV6_NUM_ADDRESSES 8

// Pointers of 64 bits need these.
#define MEM_ALIGNMENT 8
#define IPV6_FRAG_COPYHEADER 1

// gVisor's netstack as a host behind the lab's TAP device.
package main

import (
	"bytes"
	"fmt"
	"log"
	"net"
	"net/netip"

	"gvisor.dev/gvisor/pkg/tcpip"
	"gvisor.dev/gvisor/pkg/tcpip/header"
	"gvisor.dev/gvisor/pkg/tcpip/link/fdbased"
	"gvisor.dev/gvisor/pkg/tcpip/link/tun"
	"gvisor.dev/gvisor/pkg/tcpip/network/ipv6"
	"gvisor.dev/gvisor/pkg/tcpip/stack"
	"gvisor.dev/gvisor/pkg/tcpip/transport/icmp"
	"gvisor.dev/gvisor/pkg/tcpip/transport/tcp"
	"gvisor.dev/gvisor/pkg/tcpip/transport/udp"
	"gvisor.dev/gvisor/pkg/waiter"
)

const port tcpip.NICID = 1

func main() {
	tap, err := tun.OpenTAP("dut0")
	check(err)
	link, err := fdbased.New(&fdbased.Options{
		FDs: []int{tap}, MTU: 1500, EthernetHeader: true, Address: "\x02\x00\x00\x00\x00\x02",
	})
	check(err)
	control, err := net.ListenPacket("udp", "127.0.0.1:7000")
	check(err)

	discovery := ipv6.DefaultNDPConfigurations()
	// The tests look for the address that is formed from the MAC address.
	discovery.AutoGenTempGlobalAddresses = false
	routes := &routes{}
	host := stack.New(stack.Options{
		NetworkProtocols: []stack.NetworkProtocolFactory{ipv6.NewProtocolWithOptions(ipv6.Options{
			NDPConfigs:       discovery,
			NDPDisp:          routes,
			AutoGenLinkLocal: true,
			DADConfigs:       stack.DefaultDADConfigurations(),
			MLD:              ipv6.MLDOptions{Enabled: true},
		})},
		TransportProtocols: []stack.TransportProtocolFactory{icmp.NewProtocol6, tcp.NewProtocol, udp.NewProtocol},
		NUDConfigs:         stack.DefaultNUDConfigurations(),
	})
	routes.begin(host, "fe80::/64", "2001:db8::/64")
	check(host.CreateNIC(port, link))
	obey(host, "add_address 2001:db8::2 64")

	for line := make([]byte, 128); ; {
		length, _, err := control.ReadFrom(line)
		check(err)
		obey(host, string(line[:length]))
	}
}

// A line is an operation, an address and perhaps a number.
func obey(host *stack.Stack, line string) {
	var operation, text string
	var number int
	_, _ = fmt.Sscan(line, &operation, &text, &number)
	address := tcpip.AddrFrom16(netip.MustParseAddr(text).As16())

	var refusal tcpip.Error
	switch operation {
	case "ping":
		refusal = ping(host, address, number)
	case "join":
		refusal = host.JoinGroup(ipv6.ProtocolNumber, port, address)
	case "leave":
		refusal = host.LeaveGroup(ipv6.ProtocolNumber, port, address)
	case "add_address":
		refusal = host.AddProtocolAddress(port, tcpip.ProtocolAddress{
			Protocol:          ipv6.ProtocolNumber,
			AddressWithPrefix: tcpip.AddressWithPrefix{Address: address, PrefixLen: number},
		}, stack.AddressProperties{})
	case "remove_address":
		refusal = host.RemoveAddress(port, address)
	default:
		log.Fatal("no such operation: ", operation)
	}
	if refusal != nil {
		log.Print(line, ": ", refusal)
	}
}

func ping(host *stack.Stack, to tcpip.Address, size int) tcpip.Error {
	socket, refusal := host.NewEndpoint(icmp.ProtocolNumber6, ipv6.ProtocolNumber, &waiter.Queue{})
	check(refusal)
	defer socket.Close()
	request := make(header.ICMPv6, header.ICMPv6EchoMinimumSize+size)
	request.SetType(header.ICMPv6EchoRequest)
	_, refusal = socket.Write(bytes.NewReader(request), tcpip.WriteOptions{To: &tcpip.FullAddress{NIC: port, Addr: to}})
	return refusal
}

// It takes Go's errors and netstack's.
func check(problem any) {
	if problem != nil {
		log.Fatal(problem)
	}
}

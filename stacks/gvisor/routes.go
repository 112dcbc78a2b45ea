package main

import (
	"net/netip"
	"time"

	"gvisor.dev/gvisor/pkg/tcpip"
	"gvisor.dev/gvisor/pkg/tcpip/header"
	"gvisor.dev/gvisor/pkg/tcpip/network/ipv6"
	"gvisor.dev/gvisor/pkg/tcpip/stack"
)

// Netstack tells of the routers and prefixes that it discovers, and leaves the routing table to its user.
type routes struct {
	host *stack.Stack
	// Netstack holds its locks while it tells, so another goroutine makes the changes.
	changes chan func()
}

func (r *routes) begin(host *stack.Stack, onLink ...string) {
	r.host, r.changes = host, make(chan func(), 256)
	for _, text := range onLink {
		prefix := netip.MustParsePrefix(text)
		network := tcpip.AddressWithPrefix{Address: tcpip.AddrFrom16(prefix.Addr().As16()), PrefixLen: prefix.Bits()}
		host.AddRoute(tcpip.Route{Destination: network.Subnet(), NIC: port})
	}
	go func() {
		for change := range r.changes {
			change()
		}
	}()
}

func (r *routes) add(to tcpip.Subnet, via tcpip.Address) {
	r.remove(to, via)
	r.changes <- func() { r.host.AddRoute(tcpip.Route{Destination: to, Gateway: via, NIC: port}) }
}

func (r *routes) remove(to tcpip.Subnet, via tcpip.Address) {
	isIt := func(route tcpip.Route) bool { return route.Destination == to && route.Gateway == via }
	r.changes <- func() { r.host.RemoveRoutes(isIt) }
}

func (r *routes) OnOffLinkRouteUpdated(_ tcpip.NICID, to tcpip.Subnet, via tcpip.Address, _ header.NDPRoutePreference) {
	r.add(to, via)
}

func (r *routes) OnOffLinkRouteInvalidated(_ tcpip.NICID, to tcpip.Subnet, via tcpip.Address) {
	r.remove(to, via)
}

func (r *routes) OnOnLinkPrefixDiscovered(_ tcpip.NICID, to tcpip.Subnet) {
	r.add(to, tcpip.Address{})
}

func (r *routes) OnOnLinkPrefixInvalidated(_ tcpip.NICID, to tcpip.Subnet) {
	r.remove(to, tcpip.Address{})
}

func (*routes) OnAutoGenAddress(tcpip.NICID, tcpip.AddressWithPrefix) stack.AddressDispatcher {
	return nil
}

func (*routes) OnAutoGenAddressDeprecated(tcpip.NICID, tcpip.AddressWithPrefix)               {}
func (*routes) OnAutoGenAddressInvalidated(tcpip.NICID, tcpip.AddressWithPrefix)              {}
func (*routes) OnDuplicateAddressDetectionResult(tcpip.NICID, tcpip.Address, stack.DADResult) {}
func (*routes) OnRecursiveDNSServerOption(tcpip.NICID, []tcpip.Address, time.Duration)        {}
func (*routes) OnDNSSearchListOption(tcpip.NICID, []string, time.Duration)                    {}
func (*routes) OnDHCPv6Configuration(tcpip.NICID, ipv6.DHCPv6ConfigurationFromNDPRA)          {}

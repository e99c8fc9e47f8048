package transport

import (
	"encoding/binary"
	"slices"

	"github.com/vishvananda/netlink"
	"github.com/vishvananda/netlink/nl"
	"golang.org/x/sys/unix"
)

// wifi is what matters of a radio's settings. Any user may read them.
type wifi struct {
	savesPower bool
	forwards   bool // as an 802.11s mesh point
	meshSleeps bool
}

// queryWiFi asks nl80211. What an interface does not support counts as off.
func queryWiFi(index int) wifi {
	// Asking for the family by name would make the kernel try to load it each time.
	families, _ := netlink.GenlFamilyList()
	i := slices.IndexFunc(families, func(f *netlink.GenlFamily) bool { return f.Name == unix.NL80211_GENL_NAME })
	if i < 0 {
		return wifi{}
	}
	ask := func(command uint8) []byte {
		request := nl.NewNetlinkRequest(int(families[i].ID), 0)
		request.AddRawData([]byte{command, 0, 0, 0})
		request.AddRawData(nl.NewRtAttr(unix.NL80211_ATTR_IFINDEX, nl.Uint32Attr(uint32(index))).Serialize())
		answers, err := request.Execute(unix.NETLINK_GENERIC, 0)
		if err != nil || len(answers) == 0 {
			return nil
		}
		return answers[0][nl.SizeofGenlmsg:]
	}
	return parseWiFi(ask(unix.NL80211_CMD_GET_POWER_SAVE), ask(unix.NL80211_CMD_GET_MESH_CONFIG))
}

// parseWiFi reads the attributes of the two answers.
func parseWiFi(powerSave, meshConfig []byte) wifi {
	mesh := attribute(meshConfig, unix.NL80211_ATTR_MESH_CONFIG)
	return wifi{
		savesPower: number(attribute(powerSave, unix.NL80211_ATTR_PS_STATE)) == unix.NL80211_PS_ENABLED,
		forwards:   number(attribute(mesh, unix.NL80211_MESHCONF_FORWARDING)) != 0,
		meshSleeps: number(attribute(mesh, unix.NL80211_MESHCONF_POWER_MODE)) > unix.NL80211_MESH_POWER_ACTIVE,
	}
}

func attribute(message []byte, kind uint16) []byte {
	attrs, _ := nl.ParseRouteAttr(message) // none if it is malformed
	for _, a := range attrs {
		if a.Attr.Type&nl.NLA_TYPE_MASK == kind {
			return a.Value
		}
	}
	return nil
}

func number(value []byte) uint32 {
	switch len(value) {
	case 1:
		return uint32(value[0])
	case 4:
		return binary.NativeEndian.Uint32(value)
	}
	return 0
}

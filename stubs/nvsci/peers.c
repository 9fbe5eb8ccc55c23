/* The engines of peers, which a list may name although the fake never meets a peer. */
#include "list.h"

static NvSciBufPeerHwEngine
peer_at(const struct nvsci_slot *slot, int key, size_t index)
{
    NvSciBufPeerHwEngine peer;

    memcpy(&peer, nvsci_element(slot, key, index), sizeof(peer));
    return peer;
}

NvSciBufHwEngName
nvsci_engine(const struct nvsci_slot *slot, int key, size_t index)
{
    return peer_at(slot, key, index).engName;
}

int
nvsci_check_engines(const struct nvsci_slot *slot, int key)
{
    for (size_t i = 0; i < nvsci_length(slot, key); i++) {
        NvSciBufPeerHwEngine peer = peer_at(slot, key, i);

        if (peer.engName <= NvSciBufHwEngName_Invalid || peer.engName >= NvSciBufHwEngName_Num ||
            peer.platName <= NvSciBufPlatformName_LowerBound ||
            peer.platName >= NvSciBufPlatformName_UpperBound)
            return dlf_refuse(NvSciError_BadParameter, MSG_BAD_ATTRIBUTES,
                              "PeerHwEngineArray has engine %d on platform %d; give an "
                              "NvSciBufHwEngName and an NvSciBufPlatformName",
                              (int)peer.engName, (int)peer.platName);
    }
    return 0;
}

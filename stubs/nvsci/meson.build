# The fake DLA and CUDA use NvSci's lists and objects too.
nvsci_shared_sources = files('list.c', 'objects.c', 'peers.c', 'reconcile.c', 'slot.c')
nvsci_sources = {
    'buf': files('buf_keys.c', 'buf_lists.c', 'buf_objects.c'),
    'sync': files('sync_keys.c', 'sync_lists.c', 'sync_objects.c'),
    'common': files('common.c'),
}

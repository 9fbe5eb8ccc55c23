/* The two views are of one section of the paging file. */
#include "races/pages.h"

#include <string.h>
#include <windows.h>

size_t
dlf_page_size(void)
{
    return 4096; /* on every processor that Windows runs on */
}

const char *
dlf_why_unwatchable(void)
{
    return NULL;
}

bool
dlf_views_map(struct dlf_views *views)
{
    HANDLE section = CreateFileMappingW(INVALID_HANDLE_VALUE, NULL, PAGE_READWRITE,
                                        (DWORD)(views->size >> 32), (DWORD)views->size, NULL);

    if (!section)
        return false;
    views->outer = MapViewOfFile(section, FILE_MAP_WRITE, 0, 0, views->size);
    views->inner = MapViewOfFile(section, FILE_MAP_WRITE, 0, 0, views->size);
    CloseHandle(section);
    if (views->outer && views->inner && dlf_pages_protect(views->outer, views->size, DLF_CLOSED))
        return true;
    if (views->outer)
        UnmapViewOfFile(views->outer);
    if (views->inner)
        UnmapViewOfFile(views->inner);
    return false;
}

bool
dlf_pages_protect(uint8_t *outer, size_t size, enum dlf_protection protection)
{
    static const DWORD flags[] = {
        [DLF_OPEN] = PAGE_READWRITE, [DLF_READ_ONLY] = PAGE_READONLY, [DLF_CLOSED] = PAGE_NOACCESS};
    DWORD previous;

    return VirtualProtect(outer, size, flags[protection], &previous);
}

bool
dlf_pages_are_plain(const uint8_t *start, size_t size)
{
    MEMORY_BASIC_INFORMATION region;

    return VirtualQuery(start, &region, sizeof(region)) && region.Protect == PAGE_READWRITE &&
           region.RegionSize >= size;
}

/* A section's pages cannot be given back. */
void
dlf_pages_erase(uint8_t *inner, size_t size)
{
    memset(inner, 0, size);
}

/* For pages that are not locked, this takes them out of the working set. */
void
dlf_pages_unload(uint8_t *outer, size_t size)
{
    VirtualUnlock(outer, size);
}

/* Windows has no fork. */
void
dlf_views_before_fork(struct dlf_views *views)
{
    (void)views;
}

void
dlf_views_in_parent(struct dlf_views *views)
{
    (void)views;
}

bool
dlf_views_in_child(struct dlf_views *views)
{
    (void)views;
    return true;
}

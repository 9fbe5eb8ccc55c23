#include "observer.h"

struct dlf_observer *dlf_observers;

void
dlf_observe(struct dlf_observer *observer)
{
    observer->next = dlf_observers;
    dlf_observers = observer;
}

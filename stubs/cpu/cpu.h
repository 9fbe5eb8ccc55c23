/* How the CPU is seen, as the rest of the fakes use it. The caller holds the lock. */
#pragma once

/* Reports the writes of the CPU's that only a checksum or a pattern shows. */
void dlf_cpu_look_back(void);
/* Lets those kernels run that the CPU's accesses have yet to be judged against. Gives up the lock.
 */
void dlf_cpu_await_kernels(void);

/* What the control API needs of the pytest plugin's side. The caller holds the lock. */
#pragma once

/* What the running test and its child processes accept, borrowed. NULL if no test is running. */
struct dlf_allow_list *dla_test_entries(void);

/* The end of a process: its last messages, and its summary. */
#pragma once

/* For --stop-after-tasks: tells the summary, and waits to be ended. The caller holds the lock. */
_Noreturn void dla_stop_program(void);
/* The counts have started again from zero. */
void dla_reset_summary(void);
/* Warns if a task of this process's has failed, and the program has not asked. */
void dla_report_unasked_errors(const char *when);
/* Notes the patterns that the test has allowed, and that have matched nothing. */
void dla_note_unmatched(const char *when);

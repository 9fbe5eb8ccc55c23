/* late_calls.c has the test. */
int call_early(void);

int
main(void)
{
    return call_early();
}

/* Uses the control API and nothing else, so that --as-needed drops every other library. */
#include <stdio.h>

#include <dlashim/fake.h>

int
main(void)
{
    printf("status %d\n", (int)dlashim_fake_set("outputs", "echo"));
    return 0;
}

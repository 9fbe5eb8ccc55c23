#include "float_state.h"

#ifdef __x86_64__
#include <xmmintrin.h>
#endif

void
float_state_reset(struct float_state *saved)
{
#ifdef __x86_64__
    saved->vector_control = _mm_getcsr();
#endif
    fegetenv(&saved->environment);
    fesetenv(FE_DFL_ENV);
#ifdef __x86_64__
    _mm_setcsr(_MM_MASK_MASK);
#endif
}

void
float_state_restore(const struct float_state *saved)
{
    fesetenv(&saved->environment);
#ifdef __x86_64__
    _mm_setcsr(saved->vector_control);
#endif
}

/* The FFT for the type REAL in vectors of BYTES bytes. */
#define NAME(name) JOIN(name, JOIN(REAL, BYTES))
#define LANES (BYTES / (int)sizeof(REAL))
#define Vector NAME(Vector)
#define Complex NAME(Complex)
#define Picks NAME(Picks)
#define Pass NAME(Pass)
#define Side NAME(Side)

#include "transform.h"
#include "panels.h"
#include "rows.h"

#undef NAME
#undef LANES
#undef Vector
#undef Complex
#undef Picks
#undef Pass
#undef Side
#undef BYTES

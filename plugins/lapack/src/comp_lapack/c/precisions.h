/* LAPACK's four types, in the order s, d, c, z. */
#pragma once
#include <float.h>
#include <tgmath.h>

#include "problem.h"

#define SCALAR float
#define REAL float
#define LIMIT(name) FLT_##name
#define NAME(name) name##_s
#include "typed.h"

#define SCALAR double
#define REAL double
#define LIMIT(name) DBL_##name
#define NAME(name) name##_d
#include "typed.h"

#define SCALAR float _Complex
#define REAL float
#define LIMIT(name) FLT_##name
#define NAME(name) name##_c
#include "typed.h"

#define SCALAR double _Complex
#define REAL double
#define LIMIT(name) DBL_##name
#define NAME(name) name##_z
#include "typed.h"

static const Precision *const PRECISIONS[] = {&precision_s, &precision_d, &precision_c, &precision_z};

// The trips of a nest in which a statement runs, where branches or moving bounds leave some out.
//
// `if i + u >= 1 && i + u <= H { s += x[i + u - 1] * w[u]; }` has the one bound 1 <= i + u <= H.
// Its factor `x` depends on i and u only through that sum, so it can be copied between zeros, and
// then the statement may run in all trips.
#pragma once

#include "ir/opt/contraction/raise.h"

typedef struct {
    TensorIndex form; // it starts at 0, and its steps have no common divisor
    Range allowed;
} DomainBound;

typedef struct {
    VEC(DomainBound) bounds;
    const Tensor *condition; // unless NULL, what must hold besides, which depends on data
} Domain;

// False if a tensor can't say it.
bool raise_domain(Raiser *r, const Op *op, Domain *domain);
// Whether its bounds leave out so little that the work may as well be done for all trips.
bool domain_is_dense(const Domain *domain);
// Whether an OP_CHECK_INDEX passes wherever it runs.
bool check_always_passes(Raiser *r, const Op *check);
// Moves the bounds, and the condition, that depend on any of `axes` into a domain of their own.
Domain domain_split(TensorBuilder *t, Domain *domain, const Axes *axes);
// True in its trips. NULL if those are all.
const Tensor *domain_mask(TensorBuilder *t, const Domain *domain);

// These two change the axes of a contraction, and its domain with them. False spoils both.

// `z[n + k] += x[n] * h[k]` is `z[m] += x[m - k] * h[k]`. `*stored` is z, and `axis` that of it.
bool gather_terms(TensorBuilder *t, Domain *domain, Contraction *c, const Tensor **stored,
                  int axis);
// The sum over m of `x[m] * h[n - m]`, where n - m is a tap, is one over the taps.
bool follow_band(TensorBuilder *t, Domain *domain, Contraction *c);

// The tensor inside the bounds, and the scalar constant `filler` outside. NULL if it depends on the
// axes of a bound in another way than through its form.
const Tensor *pad_tensor(TensorBuilder *t, const Domain *domain, const Tensor *tensor, Op *filler);
// Makes each term outside the domain a zero. False if the factors don't allow that.
//
// A float that is added may still change a sum: 0 * INF is a NaN, and -0.0 + 0.0 is 0.0. For
// floats, `*inexact` becomes a bool that is true whenever that could happen to these sums, which
// begin as `acc`.
bool pad_factors(TensorBuilder *t, const Domain *domain, Contraction *c, const Tensor *acc,
                 Op **inexact);

// Compiled once per instruction set. Everything but the table has internal linkage, so that the
// linker cannot hand one set's code to another.
#include "loops.h"

#include "gaussians.h"
#include "histograms.h"
#include "matrices.h"
#include "mfcc.h"
#include "moments.h"
#include "subspace.h"

#define SENONE_QUOTE(name) #name
#define SENONE_NAME(name) SENONE_QUOTE(name)

namespace senone {

extern const Loops SENONE_ISA;
const Loops SENONE_ISA = {
    SENONE_NAME(SENONE_ISA),
    transpose, multiply, add_scatter, mfcc,
    score_block, rank_block, score_all, accumulate, expect,
    top, project_selected, score_substates, log_sum, substate_posteriors,
    total, add_floats, add_scaled,
    add_moments, add, subtract, gaussian_score,
    entropy_score, mixed_information, entropy_gaps, divergence, excess,
};

}  // namespace senone

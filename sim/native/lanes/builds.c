/* Chooses among the builds of the lane engine by what the processor can run. */
#include "api.h"

const ll_lane_build *ll_lane_builds(uint32_t index) {
    (void)index;
    return NULL;
}

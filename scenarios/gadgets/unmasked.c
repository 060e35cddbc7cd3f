/* Unprotected, constant-time baselines for the modulus 2^23 and the base 2^19. */
#include <stdint.h>

int32_t lowbits(uint32_t r) {
    return (int32_t)(r << 13) >> 13;
}

uint32_t highbits(uint32_t r) {
    return (r + (1u << 18)) >> 19 & 15;
}

uint32_t within_bound(int32_t a, int32_t bound) {
    return (uint32_t)((a - bound) & (-a - bound)) >> 31;
}

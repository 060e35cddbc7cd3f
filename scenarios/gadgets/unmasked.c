/* Unprotected, constant-time counterparts of the gadgets in rounding.toml. */
#include <stdint.h>

#define Q 8380417
#define BASE ((Q - 1) / 16)

/* Before 16 wraps to 0. */
static uint32_t nearest_multiple(uint32_t r) {
    return (r + BASE / 2 - 1) / BASE;
}

int32_t lowbits_prime(uint32_t r) {
    uint32_t high = nearest_multiple(r);
    return (int32_t)(r - high * BASE - high / 16);
}

uint32_t highbits_prime(uint32_t r) {
    return nearest_multiple(r) % 16;
}

uint8_t rejection_prime(uint32_t a, uint32_t bound) {
    return ((a - bound) | (Q - bound - a)) >> 31;
}

int32_t lowbits_pow2(uint32_t r) {
    return (int32_t)(r << 13) >> 13;
}

uint32_t highbits_pow2(uint32_t r) {
    return (r + (1u << 18)) >> 19 & 15;
}

uint8_t rejection_pow2(int32_t a, int32_t bound) {
    return (uint32_t)((a - bound) & (-a - bound)) >> 31;
}

#include "scan/bulk.h"

#include "base/scalar.h"
#include "kernels/kernels.h"

#ifdef SF_X86_KERNELS
#include <immintrin.h>

#define WIDE __attribute__((target("avx2,fma,bmi,pclmul,popcnt")))
#define WIDE_INLINE static inline __attribute__((always_inline)) WIDE

/* ---- Stops: a bit for each of 64 bytes (Langdale and Lemire, 2019) ---------------------- */

typedef struct stretch {
    __m256i front, back;
} stretch;

WIDE_INLINE stretch load_stretch(const char *text) {
    return (stretch){_mm256_loadu_si256((const __m256i *)text),
                     _mm256_loadu_si256((const __m256i *)(text + 32))};
}

WIDE_INLINE uint64_t top_bits(__m256i front, __m256i back) {
    return (uint32_t)_mm256_movemask_epi8(front) | (uint64_t)_mm256_movemask_epi8(back) << 32;
}

WIDE_INLINE __m256i equal_to(__m256i bytes, char byte) {
    return _mm256_cmpeq_epi8(bytes, _mm256_set1_epi8(byte));
}

WIDE_INLINE uint64_t places_of(stretch text, char byte) {
    return top_bits(equal_to(text.front, byte), equal_to(text.back, byte));
}

WIDE_INLINE uint64_t line_ends_in(stretch text) {
    return top_bits(equal_to(text.front, '\n') | equal_to(text.front, '\r'),
                    equal_to(text.back, '\n') | equal_to(text.back, '\r'));
}

/* Each bit becomes the parity of the bits up to it, and of those before, which ended in `last`. */
WIDE_INLINE uint64_t parities(uint64_t bits, uint64_t last) {
    const __m128i product =
        _mm_clmulepi64_si128(_mm_cvtsi64_si128((int64_t)bits), _mm_set1_epi8(-1), 0);
    return (uint64_t)_mm_cvtsi128_si64(product) ^ -(last >> 63);
}

/* The bits that follow a set one, given the 64 before them. */
WIDE_INLINE uint64_t following(uint64_t bits, uint64_t last) {
    return bits << 1 | last >> 63;
}

/* For each byte, the places of its set bits, one to a byte. */
#define PLACE(m, bit)                                                                              \
    ((uint64_t)(((m) >> (bit)&1) * (bit)) << 8 * __builtin_popcount((m) & ((1 << (bit)) - 1)))
#define PLACES(m)                                                                                  \
    (PLACE(m, 1) | PLACE(m, 2) | PLACE(m, 3) | PLACE(m, 4) | PLACE(m, 5) | PLACE(m, 6) |           \
     PLACE(m, 7))
#define PLACES_4(m) PLACES(m), PLACES((m) + 1), PLACES((m) + 2), PLACES((m) + 3)
#define PLACES_16(m) PLACES_4(m), PLACES_4((m) + 4), PLACES_4((m) + 8), PLACES_4((m) + 12)
#define PLACES_64(m) PLACES_16(m), PLACES_16((m) + 16), PLACES_16((m) + 32), PLACES_16((m) + 48)
static const uint64_t PLACES_IN[256] = {PLACES_64(0), PLACES_64(64), PLACES_64(128),
                                        PLACES_64(192)};

/* A loop over the set bits would mispredict their number. */
WIDE_INLINE int32_t *list_stops(uint64_t bits, int32_t offset, int32_t *stops) {
    __m256i start = _mm256_set1_epi32(offset);
#pragma GCC unroll 8
    for (int k = 0; k < 8; k++) {
        const uint64_t byte = bits >> 8 * k & 0xff;
        const __m256i places = _mm256_cvtepu8_epi32(_mm_loadu_si64(&PLACES_IN[byte]));
        _mm256_storeu_si256((__m256i *)stops, _mm256_add_epi32(start, places));
        stops += __builtin_popcountll(byte);
        start = _mm256_add_epi32(start, _mm256_set1_epi32(8));
    }
    return stops;
}

WIDE static bool split_records(sf_cell text, char separator, int32_t *stops, sf_split *split) {
    int32_t *next = stops;
    *next++ = -1;
    int64_t line_end_bytes = 0;
    uint64_t quoted = 0; /* from an opening quote up to the byte before its closing one */
    uint64_t last_closing = 0;
    uint64_t last_stops = ~UINT64_C(0);
    uint64_t strays = 0;
    uint64_t doubled = 0;
    bool has_quotes = false;
    __m256i least = _mm256_set1_epi8(1);
    for (size_t offset = 0; offset < text.length && strays == 0; offset += 64) {
        const size_t left = text.length - offset;
        const uint64_t within = left < 64 ? (UINT64_C(1) << left) - 1 : ~UINT64_C(0);
        const stretch bytes = load_stretch(text.text + offset);
        const uint64_t line_ends = line_ends_in(bytes) & within;
        const uint64_t quotes = places_of(bytes, '"') & within;
        uint64_t found = (places_of(bytes, separator) & within) | line_ends;
        has_quotes |= quotes != 0;
        if (has_quotes) {
            quoted = parities(quotes, quoted);
            found &= ~quoted;
            const uint64_t closing = quotes & ~quoted;
            const uint64_t after_closing = following(closing, last_closing);
            strays |= (quotes & quoted & ~(following(found, last_stops) | after_closing)) |
                      (after_closing & ~(found | quotes)) | (line_ends & quoted);
            doubled |= after_closing & quotes;
            last_closing = closing;
        }
        last_stops = found;
        least = _mm256_min_epi8(least, _mm256_min_epi8(bytes.front, bytes.back));
        line_end_bytes += __builtin_popcountll(line_ends);
        next = list_stops(found, (int32_t)offset, next);
    }
    *split = (sf_split){.cells = next - stops - 1,
                        .line_end_bytes = line_end_bytes,
                        .is_ascii = _mm256_movemask_epi8(equal_to(least, 1)) == -1,
                        .has_doubled_quotes = doubled != 0};
    return strays == 0;
}

WIDE static int64_t split_pairs(const char *text, int32_t most_bytes, int32_t *stops) {
    int32_t *next = stops;
    *next++ = -1;
    uint64_t in_value = 0;
    uint64_t strays = 0;
    for (int32_t offset = 0; offset < most_bytes; offset += 64) {
        const stretch bytes = load_stretch(text + offset);
        const uint64_t ends = line_ends_in(bytes) | places_of(bytes, '#');
        const uint64_t within = ends ^ (ends - 1);
        const uint64_t colons = places_of(bytes, ':') & within;
        const uint64_t found = ((places_of(bytes, ' ') | ends) & within) | colons;
        in_value = parities(found, in_value);
        strays |= (found & in_value & ~ends) ^ colons;
        next = list_stops(found, offset, next);
        if (ends != 0) {
            /* An odd stop is sound after a final space. */
            const int64_t count = next - stops - 1;
            const bool is_whole = count % 2 == 0 || next[-1] == next[-2] + 1;
            return strays == 0 && is_whole ? count / 2 : 0;
        }
    }
    return 0;
}

/* ---- Numbers: four cells at once, each in a lane of 64 bits ----------------------------- */

/* The steps are inlined for each number of eight-byte words that the longest cell needs. */
enum { MOST_WORDS = 3 };

/* The first bytes of four cells, with '0' taken from each. */
typedef struct four_cells {
    __m256i words[MOST_WORDS];
    __m256i bits; /* eight for each byte of the cell */
} four_cells;

/* Their digits, without the mark and padded with zeros. A minus has become a leading zero. */
typedef struct four_numbers {
    __m256i words[MOST_WORDS];
    __m256i whole; /* digits before the mark */
    __m256i flags; /* the sign bit, or all bits for a cell that is declined */
} four_numbers;

WIDE_INLINE __m256i lanes_of(int64_t value) {
    return _mm256_set1_epi64x(value);
}

WIDE_INLINE __m256i load_halves(const void *low, const void *high) {
    return _mm256_loadu2_m128i((const __m128i *)high, (const __m128i *)low);
}

/* The last four overlap those before. */
static int64_t place_of_four(int64_t first, int64_t count) {
    return sf_min_count(first, count - 4);
}

/* Sets two words from `word` on, or the last. */
WIDE_INLINE void load_words(const sf_cell_run *run, int64_t first, int word, four_cells *cells) {
    const char *text = run->text + 1 + 8 * word;
    const int64_t stride = run->stride;
    const int32_t *stops = run->stops + place_of_four(first, run->count) * stride;
    const __m256i even = load_halves(text + stops[0], text + stops[2 * stride]);
    const __m256i odd = load_halves(text + stops[stride], text + stops[3 * stride]);
    cells->words[word] = _mm256_unpacklo_epi64(even, odd) ^ _mm256_set1_epi8('0');
    if (word + 1 < MOST_WORDS) {
        cells->words[word + 1] = _mm256_unpackhi_epi64(even, odd) ^ _mm256_set1_epi8('0');
    }
}

/* Leaves out the last word. */
WIDE_INLINE void load_cells(const sf_cell_run *run, int64_t first, four_cells *cells) {
    const int64_t stride = run->stride;
    const int32_t *stops = run->stops + place_of_four(first, run->count) * stride;
    const __m256i bounds = _mm256_unpacklo_epi64(load_halves(stops, stops + 2 * stride),
                                                 load_halves(stops + stride, stops + 3 * stride));
    /* In the high half of a lane, its stop and the complement of the one before: the length. */
    const __m256i lengths = _mm256_add_epi32(bounds, _mm256_slli_epi64(~bounds, 32));
    load_words(run, first, 0, cells);
    cells->bits = _mm256_slli_epi64(_mm256_srli_epi64(lengths, 32), 3);
}

WIDE_INLINE __m256i above_nine(__m256i digits) {
    return _mm256_subs_epu8(digits, _mm256_set1_epi8(9));
}

WIDE_INLINE __m256i join_in_fours(__m256i digits) {
    return _mm256_madd_epi16(_mm256_maddubs_epi16(digits, _mm256_set1_epi16(1 << 8 | 10)),
                             _mm256_set1_epi32(1 << 16 | 100));
}

/* The numbers that the lanes' eight digits spell: four of `front`, and then four of `back`. */
WIDE_INLINE __m256i join_in_eights(__m256i front, __m256i back) {
    const __m256i fours = _mm256_packus_epi32(join_in_fours(front), join_in_fours(back));
    return _mm256_permute4x64_epi64(_mm256_madd_epi16(fours, _mm256_set1_epi32(1 << 16 | 10000)),
                                    _MM_SHUFFLE(3, 1, 2, 0));
}

/* 10^(8 - k % 8). Such a power's bits all lie in the high half of a double. */
WIDE_INLINE __m256d falling_powers(__m256i k) {
    const __m256i high_halves = _mm256_setr_epi32(0x4197d784, 0x416312d0, 0x412e8480, 0x40f86a00,
                                                  0x40c38800, 0x408f4000, 0x40590000, 0x40240000);
    return (__m256d)_mm256_slli_epi64(_mm256_permutevar8x32_epi32(high_halves, k), 32);
}

WIDE_INLINE void drop_marks(const four_cells *cells, char mark, int words, four_numbers *numbers) {
    const __m256i none = _mm256_setzero_si256();
    const __m256i minus = equal_to(cells->words[0], '-' ^ '0') & lanes_of(0xff);
    __m256i bytes[MOST_WORDS + 1];
    bytes[words] = none;
    __m256i before_mark[MOST_WORDS];
    __m256i whole = none;
    /* The bits below the first mark or the end, by subtracting 1 from all the words as one. */
    __m256i borrow = ~none;
    for (int k = 0; k < words; k++) {
        const __m256i past_end = _mm256_sllv_epi64(
            ~none, k == 0 ? cells->bits : _mm256_subs_epu16(cells->bits, lanes_of(64LL * k)));
        bytes[k] = cells->words[k] & ~(past_end | (k == 0 ? minus : none));
        const __m256i ends = equal_to(bytes[k], (char)(mark ^ '0')) | past_end;
        before_mark[k] = (ends + borrow) & ~ends;
        borrow &= ends == 0;
        whole = _mm256_sub_epi8(whole, before_mark[k]);
    }
    whole = numbers->whole = _mm256_sad_epu8(whole, none);
    __m256i faults = none;
    for (int k = 0; k < words; k++) {
        const __m256i shifted =
            _mm256_srli_epi64(bytes[k], 8) | _mm256_slli_epi64(bytes[k + 1], 56);
        numbers->words[k] = _mm256_blendv_epi8(shifted, bytes[k], before_mark[k]);
        faults |= above_nine(numbers->words[k]);
    }
    const __m256i mark_bits = (cells->bits > _mm256_slli_epi64(whole, 3)) & 8;
    __m256i is_number = (faults == 0) & (cells->bits > mark_bits + (minus & 8));
    is_number &= ~(((cells->words[0] & 0xff) == 0) & (whole > 1));
    if (words == MOST_WORDS) {
        is_number &= (cells->bits <= 64LL * MOST_WORDS) & (whole < 16);
    }
    numbers->flags = _mm256_slli_epi64(minus, 63) | ~is_number;
}

/* Rounds (high + low + rest) / divisor, for whole numbers `high` and `low` whose sum is below 2^54,
 * and a rest below 1. The remainder of a first quotient is below 32, so it and its own quotient err
 * by less than the margin. Where the margin could change the result, the cell is declined. */
WIDE_INLINE __m256d divide_long(__m256d high, __m256d low, __m256d rest, __m256d divisors) {
    const __m256d inverses = 1 / divisors;
    const __m256d sum = high + low;
    const __m256d first = (sum + rest) * inverses;
    const __m256d remainder =
        _mm256_fnmadd_pd(first, divisors, sum) + (((high - sum) + low) + rest);
    const __m256d margin = _mm256_min_pd(sum + rest, _mm256_set1_pd(0x1p-42));
    const __m256d least = _mm256_fmadd_pd(remainder - margin, inverses, first);
    const __m256d most = _mm256_fmadd_pd(remainder + margin, inverses, first);
    return (__m256d)((__m256i)most | (least != most) | (most >= 1e15));
}

/* Up to 15 digits are exact, for the reason that sf_read_short_number gives. */
WIDE_INLINE __m256d magnitudes_of(const four_numbers *numbers, int words) {
    const __m256i eights = join_in_eights(numbers->words[0], numbers->words[words > 1]);
    const __m256d front = _mm256_cvtepi32_pd(_mm256_castsi256_si128(eights));
    const __m256d powers = falling_powers(numbers->whole);
    const __m256d has_eight = (__m256d)_mm256_slli_epi64(numbers->whole, 60);
    if (words == 1) {
        return front / _mm256_blendv_pd(powers, _mm256_set1_pd(1), has_eight);
    }
    const __m256d middle = _mm256_cvtepi32_pd(_mm256_extracti128_si256(eights, 1));
    const __m256d divisors = _mm256_blendv_pd(powers * 1e8, powers, has_eight);
    if (words == 2) {
        return (front * 1e8 + middle) / divisors;
    }
    const __m128i back =
        _mm256_castsi256_si128(join_in_eights(numbers->words[2], numbers->words[2]));
    return divide_long(front * 1e8, middle, _mm256_cvtepi32_pd(back) * 1e-8, divisors);
}

/* In one loop the steps would form a longer chain than the processor can overlap with the next. */
enum { BATCH = 16 };

typedef struct batch {
    int64_t first, fours;
    four_cells cells[BATCH];
} batch;

WIDE_INLINE bool convert_batch(const sf_cell_run *run, batch *part, char mark, int words,
                               double *values, int64_t stride) {
    const int64_t fours = part->fours;
    four_numbers numbers[BATCH];
    for (int64_t k = 0; k < fours; k++) {
        if (words == MOST_WORDS) {
            load_words(run, part->first + 4 * k, MOST_WORDS - 1, &part->cells[k]);
        }
        drop_marks(&part->cells[k], mark, words, &numbers[k]);
    }
    __m256i declined = _mm256_setzero_si256();
    for (int64_t k = 0; k < fours; k++) {
        const __m256d four =
            (__m256d)((__m256i)magnitudes_of(&numbers[k], words) | numbers[k].flags);
        declined |= (__m256i)_mm256_cmp_pd(four, four, _CMP_UNORD_Q);
        double *place = values + place_of_four(part->first + 4 * k, run->count) * stride;
        for (int lane = 0; lane < 4; lane++) {
            place[lane * stride] = four[lane];
        }
    }
    return _mm256_testz_si256(declined, declined);
}

WIDE static bool read_numbers(const sf_cell_run *cells, char mark, double *values, int64_t stride) {
    const sf_cell_run run = *cells;
    bool are_numbers = true;
    batch part;
    for (part.first = 0; part.first < run.count; part.first += 4LL * BATCH) {
        part.fours = sf_min_count(BATCH, (run.count - part.first + 3) / 4);
        __m256i longest = _mm256_setzero_si256();
        for (int64_t k = 0; k < part.fours; k++) {
            load_cells(&run, part.first + 4 * k, &part.cells[k]);
            longest = _mm256_max_epi32(longest, part.cells[k].bits);
        }
        if (_mm256_movemask_epi8(longest > 8LL * 8) == 0) {
            are_numbers &= convert_batch(&run, &part, mark, 1, values, stride);
        } else if (_mm256_movemask_epi8(longest > 8LL * 15) == 0) {
            are_numbers &= convert_batch(&run, &part, mark, 2, values, stride);
        } else {
            are_numbers &= convert_batch(&run, &part, mark, MOST_WORDS, values, stride);
        }
    }
    return are_numbers;
}

WIDE static bool read_indices(const sf_cell_run *cells, int32_t *indices) {
    const sf_cell_run run = *cells;
    __m256i faults = _mm256_setzero_si256();
    for (int64_t k = 0; k < run.count; k += 4) {
        four_cells four;
        load_cells(&run, k, &four);
        const __m256i spare_bits = lanes_of(64) - four.bits;
        const __m256i digits = _mm256_sllv_epi64(four.words[0], spare_bits);
        faults |= above_nine(digits) | _mm256_srli_epi64(spare_bits, 6);
        _mm_storeu_si128((__m128i *)(indices + place_of_four(k, run.count)),
                         _mm256_castsi256_si128(join_in_eights(digits, digits)));
    }
    return _mm256_testz_si256(faults, faults);
}

const sf_bulk_scanner *sf_bulk_scanner_for(const sf_run *run) {
    static const sf_bulk_scanner AVX2 = {split_records, split_pairs, read_numbers, read_indices};
    const bool runs = run->kernels != sf_kernels_find("portable") &&
                      __builtin_cpu_supports("bmi") && __builtin_cpu_supports("pclmul");
    return runs ? &AVX2 : NULL;
}

#else

const sf_bulk_scanner *sf_bulk_scanner_for(const sf_run *run) {
    (void)run;
    return NULL;
}

#endif

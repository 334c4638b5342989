
/* GCC 12 sees unset variables in its own library's rejection loop. */
#ifndef __clang__
#pragma GCC diagnostic ignored "-Wmaybe-uninitialized"
#endif
#include <random>

#include "base/random.h"

namespace {

class stream {
  public:
    using result_type = uint64_t;

    stream(uint64_t own_key, uint64_t start) : key(own_key), position(start) {
    }

    static constexpr result_type min() {
        return 0;
    }
    static constexpr result_type max() {
        return UINT64_MAX;
    }
    result_type operator()() {
        return sf_random(key, position++);
    }

  private:
    uint64_t key;
    uint64_t position;
};

} // namespace

int64_t sf_random_binomial(uint64_t key, int64_t trials, double chance) {
    stream bits{key, 0};
    return std::binomial_distribution<int64_t>(trials, chance)(bits);
}

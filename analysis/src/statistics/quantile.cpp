#include "statistics/quantile.hpp"

#include <boost/math/distributions/students_t.hpp>

namespace runlock::analysis {

double t_975(double degrees_of_freedom) {
  // By default Boost works in long double, whose width differs between processors.
  using InDouble = boost::math::policies::policy<boost::math::policies::promote_double<false>>;
  return quantile(boost::math::students_t_distribution<double, InDouble>(degrees_of_freedom),
                  0.975);
}

}  // namespace runlock::analysis

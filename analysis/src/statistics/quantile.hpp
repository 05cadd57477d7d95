#pragma once

namespace runlock::analysis {

/// Quantiles of the normal distribution.
constexpr double z_975 = 1.959963984540054;
constexpr double z_80 = 0.8416212335729143;

/// The 97.5% quantile of Student's t.
double t_975(double degrees_of_freedom);

}  // namespace runlock::analysis

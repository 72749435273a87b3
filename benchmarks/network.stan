// Every preset, with shared slopes on any covariates, non-centred and vectorised.
// The flags are data, so it is compiled once.
data {
  int likelihood;     // 1 binomial, 2 normal, 3 Gaussian copula, 4 Clayton copula
  int heterogeneity;  // 1 independent, 2 homogeneous, 3 unstructured
  int between;        // 0 none, 1 LKJ(2), 2 spherical, 3 inverse-Wishart
  int effects;        // 1 vague, 2 symmetric, 3 exchangeable
  int half_normal;    // the SDs are half-normal(1), not U(0, 2)
  real effect_sd, baseline_sd, cell_share, within_bound;
  int K, M, D, S, A, R, B;  // treatments, outcomes, dimension of V, studies, arms, rows, baselines
  matrix[D, D] omega;
  array[R] int baseline, effect, random;
  vector[R] r, n, y, se;
  int W;  // each study's average effect, as a sparse matrix
  vector[W] average;
  array[W] int average_column;
  array[B + 1] int average_start;
  int Q;  // slopes, and their terms less each study's average
  matrix[R, Q] X;
  int P, J;  // patterns of jointly reported outcomes, and their rows, arm by arm
  array[P] int pattern_size, pattern_arms;
  array[P, M] int pattern;
  array[J] int joined;
}
transformed data {
  int pairs = choose(D, 2);
}
parameters {
  vector[B] mu;
  matrix[K - 1, M] own;
  vector[Q] slope;
  vector[effects == 3 ? K - 1 : 0] alpha;
  row_vector[effects > 1 ? M : 0] gamma;
  vector<lower=0, upper=2>[effects == 3] tau;
  vector<lower=0, upper=(half_normal ? positive_infinity() : 2)>[between == 3 ? 0 : D] spread;
  cholesky_factor_corr[between == 1 ? D : 1] lkj;
  vector<lower=0, upper=pi()>[between == 2 ? pairs : 0] angle;
  cholesky_factor_cov[between == 3 ? D : 1] wishart;
  vector[heterogeneity == 1 ? R : D * (heterogeneity == 2 ? A : S)] z;
  vector<lower=-within_bound, upper=within_bound>[likelihood == 2 ? choose(M, 2) : 0] within;
  cholesky_factor_corr[likelihood == 3 ? M : 1] copula;
  vector<lower=1, upper=10>[likelihood == 4] theta;
}
transformed parameters {
  matrix[K - 1, M] d = own;
  vector[D] sigma = between == 3 ? sqrt(rows_dot_self(wishart)) : spread;
  if (effects == 3) d = rep_matrix(alpha, M) + rep_matrix(gamma, K - 1) + tau[1] * own;
}
model {
  vector[R] u;
  if (heterogeneity == 1) {
    u = spread[random] .* z / sqrt2();
  } else {
    matrix[D, D] root = rep_matrix(0, D, D);
    if (between == 1) root = diag_pre_multiply(spread, lkj);
    if (between == 3) root = wishart;
    if (between == 2) {
      int at = 1;
      for (i in 1:D) {
        real left = spread[i];
        for (j in 1:(i - 1)) {
          root[i, j] = left * cos(angle[at]);
          left *= sin(angle[at]);
          at += 1;
        }
        root[i, i] = left;
      }
    }
    vector[rows(z)] all_u = to_vector(root * to_matrix(z, D, rows(z) %/% D));
    u = heterogeneity == 2 ? all_u[random] / sqrt2() : append_row(0, all_u)[random];
  }
  vector[K * M] basic = to_vector(append_row(rep_row_vector(0, M), d));
  vector[B] origin = mu - csr_matrix_times_vector(B, K * M, average, average_column, average_start, basic);
  vector[R] eta = origin[baseline] + basic[effect] + u;
  if (Q > 0) eta += X * slope;

  mu ~ normal(0, baseline_sd);
  z ~ std_normal();
  slope ~ normal(0, effect_sd);
  gamma ~ normal(0, effect_sd);
  alpha ~ normal(0, effect_sd);
  if (effects == 1) to_vector(own) ~ normal(0, effect_sd);
  if (effects == 2) to_vector(own) ~ normal(to_vector(rep_matrix(gamma, K - 1)), effect_sd);
  if (effects == 3) to_vector(own) ~ std_normal();
  if (half_normal) spread ~ std_normal();
  lkj ~ lkj_corr_cholesky(2);
  copula ~ lkj_corr_cholesky(2);
  if (between == 3) wishart ~ inv_wishart_cholesky(D, cholesky_decompose(omega));
  else wishart[1, 1] ~ lognormal(0, 1);

  if (likelihood == 2) y ~ normal(eta, se);
  else target += dot_product(r, eta) - dot_product(n, log1p_exp(eta));

  if (likelihood > 1) {
    vector[J] score;
    matrix[M, M] rho = identity_matrix(M);
    if (likelihood == 2) {
      int at = 1;
      score = (y[joined] - eta[joined]) ./ se[joined];
      for (i in 2:M) for (j in 1:(i - 1)) {
        rho[i, j] = within[at];
        rho[j, i] = within[at];
        at += 1;
      }
    } else {
      for (j in 1:J) {
        int i = joined[j];
        score[j] = beta_cdf(inv_logit(-eta[i]) | n[i] - r[i] + 1 - cell_share, r[i] + cell_share);
      }
      score = 1e-15 + (1 - 2e-15) * score;
      score = likelihood == 3 ? inv_Phi(score) : log(score);
      if (likelihood == 3) rho = multiply_lower_tri_self_transpose(copula);
    }
    int start = 1;
    for (p in 1:P) {
      int L = pattern_size[p];
      int N = pattern_arms[p];
      matrix[L, N] s = to_matrix(segment(score, start, L * N), L, N);
      start += L * N;
      if (likelihood == 4) {
        real t = theta[1];
        target += N * sum(log1p(linspaced_vector(L, 0, L - 1) * t)) - (1 + t) * sum(s)
                  - (L + 1 / t) * sum(log(rep_row_vector(1, L) * exp(-t * s) - L + 1));
      } else {
        matrix[L, L] chol = cholesky_decompose(rho[pattern[p, 1:L], pattern[p, 1:L]]);
        target += (dot_self(to_vector(s)) - dot_self(to_vector(mdivide_left_tri_low(chol, s)))) / 2
                  - N * sum(log(diagonal(chol)));
      }
    }
  }
}

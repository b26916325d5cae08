// The fields of a summary, which stands for some elements of a row. A field is a fold of terms: one per element x, and
// one per summary p of further elements. A term may use the earlier fields of the summary s that is being made.

#define sum_of_element(s, x, place) (x)
#define sum_of_part(s, p) (p).sum

#define product_of_element(s, x, place) (x)
#define product_of_part(s, p) (p).product

#define magnitudes_of_element(s, x, place) fabs(x)
#define magnitudes_of_part(s, p) (p).magnitudes

#define squares_of_element(s, x, place) ((x) * (x))
#define squares_of_part(s, p) (p).squares

#define extreme_of_element(s, x, place) (x)
#define extreme_of_part(s, p) (p).extreme

// Where the extreme is. A NaN is the extreme of any row that has one.
#define place_of_element(s, x, place) (TO_PLACES((x) == (s).extreme || (x) != (x)) ? (place) : NOWHERE)
#define place_of_part(s, p) place_of_element(s, (p).extreme, (p).place)

// A summary starts with a finite peak, so that a stretch of -inf adds 0 to the exponentials rather than NaN.
#define peak_of_element(s, x, place) (x)
#define peak_of_part(s, p) (p).peak

#define exponentials_of_element(s, x, place) exp2_of_negative(((x) - (s).peak) * REAL(1.4426950408889634))
#define exponentials_of_part(s, p) ((p).exponentials * exponentials_of_element(s, (p).peak, 0))

// The same sum as the elements at the peak, and the others. Added to 1, tiny ones would be lost to a logarithm.
#define ties_of_element(s, x, place) ((x) - (s).peak == 0 ? (reals)1 : (reals)0)
#define ties_of_part(s, p) ((p).peak - (s).peak == 0 ? (p).ties : (reals)0)

#define lesser_of_element(s, x, place) ((x) - (s).peak == 0 ? (reals)0 : exponentials_of_element(s, x, 0))
#define lesser_of_part(s, p) ((p).lesser * exponentials_of_element(s, (p).peak, 0) + (p).ties * lesser_of_element(s, (p).peak, 0))

#define count_of_element(s, x, place) 1
#define count_of_part(s, p) (p).count

// The centre is the mean as far as one float can hold it. The distances from it are small, and give the rest.
#define centre_of_element(s, x, place) (x)
#define centre_of_part(s, p) ((p).count * (p).centre)

#define drift_of_element(s, x, place) ((x) - (s).centre)
#define drift_of_part(s, p) ((p).drift + (p).count * ((p).centre - (s).centre))

#define spread_of_element(s, x, place) (((x) - (s).centre) * ((x) - (s).centre))
#define spread_of_part(s, p) ((p).spread + ((p).centre - (s).centre) * ((p).drift + drift_of_part(s, p)))

// The results: from the summary s of a whole row of n elements, and for a normalisation from one element x.

#define sum_result(s, n) (s).sum

#define mean_result(s, n) ((s).sum / (n))

#define prod_result(s, n) (s).product

#define norm_l1_result(s, n) (s).magnitudes

#define norm_l2_result(s, n) sqrt((s).squares)

#define extreme_result(s, n) (s).extreme

#define place_result(s, n) (s).place

#define softmax_result(s, n, x) (exponentials_of_element(s, x, 0) * reciprocal((s).exponentials))

#define log_softmax_result(s, n, x) ((x) - (s).peak - log_of_one_plus((s).ties - 1 + (s).lesser))
INLINE reals log_of_one_plus(reals x) {
    const reals sum = 1 + x;
    return log_real(sum) + (x - (sum - 1)) * reciprocal(sum);
}

#define rms_norm_result(s, n, x) ((x) * rsqrt((s).squares * reciprocal(n) + EPSILON))

#define standard_result(s, n, x) standardised((x) - (s).centre, (s).drift * reciprocal(n), (s).spread * reciprocal(n))
INLINE reals standardised(reals distance, reals mean_distance, reals mean_square) {
    const reals factor = rsqrt(max_real(mean_square - mean_distance * mean_distance, 0) + EPSILON);
    return distance * factor - mean_distance * factor;
}

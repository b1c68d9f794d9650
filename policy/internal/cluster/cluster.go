// Package cluster covers a set of points with a few ellipsoids: k-means, and then the covariance of each cluster.
package cluster

import (
	"math"
	"math/rand/v2"
	"slices"
)

// Fewest is how many points a cluster has at least, so that no centre is one of them.
const Fewest = 10

// An Ellipsoid maps a point x to Weight·x + Bias, whose length is x's Mahalanobis distance from the centre.
type Ellipsoid struct {
	Weight [][]float64 // lower triangular: row i has i+1 values
	Bias   []float64
}

// Fit returns at most k ellipsoids for at least [Fewest] points. None has a standard deviation below
// thinnest in any direction. The same points give the same result.
func Fit(points [][]float64, k int, thinnest float64) (all []Ellipsoid) {
	const rounds = 8
	groups := assign(points, seeds(points, k))
	for range rounds {
		var centres [][]float64
		for _, group := range slices.DeleteFunc(groups, tooFew) {
			centres = append(centres, mean(group))
		}
		groups = assign(points, centres)
	}
	for _, group := range slices.DeleteFunc(groups, tooFew) {
		all = append(all, around(group, thinnest))
	}
	return all
}

// Distance returns that of x from the nearest of some ellipsoids.
func Distance(all []Ellipsoid, x []float64) float64 {
	least := math.Inf(1)
	for _, e := range all {
		sum := 0.0
		for i := 0; i < len(x) && sum < least; i++ {
			y := dot(e.Weight[i], x) + e.Bias[i]
			sum += y * y
		}
		least = min(least, sum)
	}
	return math.Sqrt(least)
}

func tooFew(group [][]float64) bool { return len(group) < Fewest }

// seeds draws each further centre in proportion to its squared distance from the others (k-means++).
// They are few enough for some cluster to have [Fewest] points.
func seeds(points [][]float64, k int) [][]float64 {
	rng := rand.New(rand.NewPCG(1, 1))
	centres := [][]float64{mean(points)}
	gaps := slices.Repeat([]float64{math.Inf(1)}, len(points))
	for len(centres) < min(k, len(points)/Fewest) {
		total := 0.0
		for i, x := range points {
			gaps[i] = min(gaps[i], squaredGap(x, centres[len(centres)-1]))
			total += gaps[i]
		}
		drawn := 0
		for left := total * rng.Float64(); drawn < len(points)-1 && left >= gaps[drawn]; drawn++ {
			left -= gaps[drawn]
		}
		centres = append(centres, points[drawn])
	}
	return centres
}

func assign(points, centres [][]float64) [][][]float64 {
	groups := make([][][]float64, len(centres))
	for _, x := range points {
		nearest, least := 0, math.Inf(1)
		for i, centre := range centres {
			if gap := squaredGap(x, centre); gap < least {
				nearest, least = i, gap
			}
		}
		groups[nearest] = append(groups[nearest], x)
	}
	return groups
}

func around(points [][]float64, thinnest float64) Ellipsoid {
	centre := mean(points)
	covariance := triangle(len(centre))
	for _, x := range points {
		for i, row := range covariance {
			share := (x[i] - centre[i]) / float64(len(points))
			for j := range row {
				row[j] += share * (x[j] - centre[j])
			}
		}
	}
	// Few points in many dimensions seem flatter than what they were drawn from.
	doubt := float64(len(centre)) / float64(len(points))
	for i, row := range covariance {
		row[i] += doubt*row[i] + thinnest*thinnest
	}
	e := Ellipsoid{Weight: inverse(cholesky(covariance))}
	for _, row := range e.Weight {
		e.Bias = append(e.Bias, -dot(row, centre))
	}
	return e
}

func triangle(n int) [][]float64 {
	rows := make([][]float64, n)
	for i := range rows {
		rows[i] = make([]float64, i+1)
	}
	return rows
}

// cholesky returns the L with L·Lᵀ = a. Both are lower triangles.
func cholesky(a [][]float64) [][]float64 {
	l := triangle(len(a))
	for i, row := range l {
		for j := range i {
			row[j] = (a[i][j] - dot(row[:j], l[j])) / l[j][j]
		}
		row[i] = math.Sqrt(a[i][i] - dot(row[:i], row))
	}
	return l
}

// inverse returns that of a lower triangular matrix.
func inverse(l [][]float64) [][]float64 {
	w := triangle(len(l))
	for i, row := range w {
		row[i] = 1 / l[i][i]
		for k := range i {
			for j, v := range w[k] {
				row[j] -= l[i][k] * v * row[i]
			}
		}
	}
	return w
}

func mean(points [][]float64) []float64 {
	centre := make([]float64, len(points[0]))
	for _, x := range points {
		for i, v := range x {
			centre[i] += v / float64(len(points))
		}
	}
	return centre
}

// dot goes as far as a does.
func dot(a, b []float64) (sum float64) {
	for i, v := range a {
		sum += v * b[i]
	}
	return sum
}

func squaredGap(a, b []float64) (sum float64) {
	for i, v := range a {
		sum += (v - b[i]) * (v - b[i])
	}
	return sum
}

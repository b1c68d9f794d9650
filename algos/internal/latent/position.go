package latent

import "fmt"

// CheckPosition refuses indices that an observation lacks. One of a single value is drawn along a line.
func CheckPosition(position []int, size int) error {
	if len(position) != 2 || position[0] >= size || position[1] >= max(2, size) {
		return fmt.Errorf("position is %v, and must be two indices below %d, the size of an observation", position, size)
	}
	return nil
}

// Place returns where to draw an observation, given the indices of its position. As in a maze's text, the first goes down.
func Place(obs []float32, position []int) complex128 {
	var p [2]float64
	for i, index := range position {
		if index < len(obs) {
			p[i] = float64(obs[index])
		}
	}
	return complex(p[1], -p[0])
}

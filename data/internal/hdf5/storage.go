package hdf5

import (
	"fmt"
	"os"
	"path/filepath"
	"unsafe"
)

// maxVirtualDepth limits virtual datasets that are made of virtual datasets, and so ends cycles.
const maxVirtualDepth = 4

// Kinds of selection, as H5Sget_select_type numbers them.
const hyperslab, all = 2, 3

// requireWritten fails unless the file holds every value of the dataset in a form that can be
// read. It returns the shape of a chunk, if there are chunks.
func (s *session) requireWritten(dataset id, depth int) (chunk []int) {
	const chunked, virtual = 2, 3
	space, properties := s.open("H5Dget_space", dataset), s.open("H5Dget_create_plist", dataset)
	shape := s.shape(space)
	if s.err != nil || product(shape) == 0 {
		return nil
	}
	layout := s.call("H5Pget_layout", properties)
	if layout == virtual {
		s.requireSources(dataset, space, properties, depth)
		return nil
	}
	if s.call("H5Pget_external_count", properties) > 0 {
		s.failf("keeps its values in separate raw files, which cannot be checked; copy them in with `h5repack -l CONTI`")
	}
	var fileBytes int
	s.call("H5Fget_filesize", s.open("H5Iget_file_id", dataset), uintptr(unsafe.Pointer(&fileBytes)))
	held := s.count("H5Dget_storage_size", dataset)
	if held == 0 {
		s.failf("has the shape %v but was never written, and would read as zeros; the program that made the file did not finish", shape)
	}
	if layout == chunked {
		chunk = s.requireChunks(dataset, space, properties, shape)
	}
	claimed := product(shape) * s.count("H5Tget_size", s.open("H5Dget_type", dataset))
	if filtered := s.requireFilters(properties); held > fileBytes || !filtered && held < claimed {
		s.failf("claims %d bytes, more than the file holds; the file is damaged", claimed)
	}
	return chunk
}

func (s *session) requireChunks(dataset, space, properties id, shape []int) (chunk []int) {
	chunk = make([]int, len(shape))
	s.call("H5Pget_chunk", properties, uintptr(len(chunk)), uintptr(first(chunk)))
	needed := 1
	for i := range chunk {
		chunk[i] = max(1, chunk[i])
		needed *= (shape[i] + chunk[i] - 1) / chunk[i]
	}
	written := 0
	if symbol("H5Dget_num_chunks") != nil {
		s.call("H5Dget_num_chunks", dataset, space, uintptr(unsafe.Pointer(&written)))
	} else { // before 1.10.5
		for s.err == nil && written < needed && hasChunk(dataset, shape, chunk, written) {
			written++
		}
	}
	if written < needed {
		s.failf("only %d of its %d chunks were written, and the rest would read as zeros; "+
			"resize it to the rows that were recorded", written, needed)
	}
	return chunk
}

// hasChunk reports whether the chunk with an index, counted in row-major order, is in the file.
func hasChunk(dataset id, shape, chunk []int, index int) bool {
	offset := make([]int, len(shape))
	for i := len(shape) - 1; i >= 0; i-- {
		across := (shape[i] + chunk[i] - 1) / chunk[i]
		offset[i], index = index%across*chunk[i], index/across
	}
	var size int
	return int32(invoke("H5Dget_chunk_storage_size", dataset, uintptr(first(offset)), uintptr(unsafe.Pointer(&size)))) >= 0 && size > 0
}

func (s *session) requireFilters(properties id) (filtered bool) {
	n := s.call("H5Pget_nfilters", properties)
	for i := range n {
		name := make([]byte, 64)
		filter := s.call("H5Pget_filter2", properties, uintptr(i), 0, 0, 0, uintptr(len(name)), uintptr(first(name)), 0)
		if int32(invoke("H5Zfilter_avail", uintptr(filter))) <= 0 {
			s.failf("is compressed with the filter %d %q, which this libhdf5 lacks; "+
				"set HDF5_PLUGIN_PATH to a folder with its plugin, or save the file again with gzip or lzf", filter, untilZero(name))
		}
	}
	return n > 0
}

// requireSources fails unless a virtual dataset's sources exist, are written and cover all of it.
func (s *session) requireSources(dataset, space, properties id, depth int) {
	if depth == maxVirtualDepth {
		s.failf("virtual datasets nest more than %d deep, or refer to themselves", maxVirtualDepth)
	}
	rank := len(s.shape(space))
	var sources int
	s.call("H5Pget_virtual_count", properties, uintptr(unsafe.Pointer(&sources)))
	covered := false
	for i := uintptr(0); int(i) < sources && s.err == nil; i++ {
		mark := len(s.opened)
		target := s.open("H5Pget_virtual_vspace", properties, i)
		if s.call("H5Sget_select_type", target) == all {
			covered = true
		} else {
			var start, stride, count, block [32]int
			s.call("H5Sget_regular_hyperslab", target, uintptr(first(start[:])), uintptr(first(stride[:])), uintptr(first(count[:])), uintptr(first(block[:])))
			for axis := range rank {
				if count[axis] < 0 || block[axis] < 0 {
					s.failf("is a virtual dataset of unlimited size, which cannot be checked; copy it with `h5repack -l CONTI`")
				}
			}
			s.call("H5Sselect_hyperslab", space, selectSubtract, uintptr(first(start[:])), uintptr(first(stride[:])), uintptr(first(count[:])), uintptr(first(block[:])))
		}
		s.requireSource(dataset, properties, i, s.count("H5Sget_select_npoints", target), depth)
		s.closeFrom(mark)
	}
	if left := s.count("H5Sget_select_npoints", space); left > 0 && !covered {
		s.failf("is a virtual dataset with no source for %d of its values, which would read as zeros; map all of it", left)
	}
}

func (s *session) requireSource(dataset, properties id, i uintptr, values, depth int) {
	path, name := s.name("H5Pget_virtual_filename", properties, i), s.name("H5Pget_virtual_dsetname", properties, i)
	wanted := s.open("H5Pget_virtual_srcspace", properties, i)
	file := s.open("H5Iget_file_id", dataset)
	if s.err != nil {
		return
	}
	if path != "." {
		file = s.openFile(s.findSource(s.name("H5Fget_name", file), path))
	}
	source := s.object(file, name)
	shape := s.shape(s.open("H5Dget_space", source))
	fits := product(shape) >= values
	if s.call("H5Sget_select_type", wanted) == hyperslab {
		var low, high [32]int
		s.call("H5Sget_select_bounds", wanted, uintptr(first(low[:])), uintptr(first(high[:])))
		for axis, size := range shape {
			fits = fits && high[axis] < size
		}
	}
	if !fits {
		s.failf("has the shape %v, less than is taken from it", shape)
	}
	if s.requireWritten(source, depth+1); s.err != nil && depth == 0 {
		s.err = fmt.Errorf("is a virtual dataset whose source %q in %q cannot be used: %w", name, path, s.err)
	}
}

// findSource looks for a source file where the library will: at its absolute path, under
// HDF5_VDS_PREFIX, beside the virtual file and in the working folder.
func (s *session) findSource(virtual, path string) string {
	var places []string
	if filepath.IsAbs(path) {
		places, path = append(places, path), filepath.Base(path)
	}
	for _, dir := range append(filepath.SplitList(os.Getenv("HDF5_VDS_PREFIX")), filepath.Dir(virtual), ".") {
		places = append(places, filepath.Join(dir, path))
	}
	if target, err := filepath.EvalSymlinks(virtual); err == nil {
		places = append(places, filepath.Join(filepath.Dir(target), path))
	}
	for _, place := range places {
		if info, err := os.Stat(place); err == nil && info.Mode().IsRegular() {
			return place
		}
	}
	s.failf("that file is missing, and its values would read as zeros; put it beside this one")
	return ""
}

// name calls a function whose last arguments are a buffer for a name and the size of that.
func (s *session) name(function string, args ...uintptr) string {
	buffer := make([]byte, 4096)
	if len(args) == 1 {
		s.count(function, args[0], uintptr(first(buffer)), uintptr(len(buffer)))
	} else {
		s.count(function, args[0], args[1], uintptr(first(buffer)), uintptr(len(buffer)))
	}
	return untilZero(buffer)
}

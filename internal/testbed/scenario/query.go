package scenario

// Query is the workload in which nodes ask the mesh for a value that keeps changing.
type Query struct {
	Rate    float64 `toml:"rate" max:"1000"`      // Poisson queries per second, all nodes together
	Hops    int     `toml:"hops" max:"250"`       // 0 for the whole mesh
	Changes float64 `toml:"changes" max:"100000"` // Poisson changes of a value per second, all nodes together
	Size    int     `toml:"size" min:"8" max:"4096"`
	Sums    float64 `toml:"sums" max:"1"`   // the share of queries that ask for a sum
	Steady  float64 `toml:"steady" max:"1"` // the share that leave out nodes which changed
	Nodes   Names   `toml:"nodes"`          // who asks
}

func (q *Query) defaults() { *q = Query{Rate: 1, Size: 10} }

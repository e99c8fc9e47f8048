package proto

// Envelope is a message that carries others, opened for people to read.
type Envelope struct {
	From, To NodeID // zero where it names none
	Note     string // the rest of its header
	Inside   []Enclosed
}

// Enclosed is a message inside another. Its body may be only the first part.
type Enclosed struct {
	Kind Kind
	Body []byte
}

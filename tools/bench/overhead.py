from measure import Benchmark
BENCHMARKS: dict[str, Benchmark] = {}

"""The types of the buffers that kernels take. Only the other stubs import this."""

import numpy as np
from numpy.typing import NDArray

Bytes = NDArray[np.uint8]
UInt16s = NDArray[np.uint16]
UInt32s = NDArray[np.uint32]
UInt64s = NDArray[np.uint64]
Int16s = NDArray[np.int16]
Int32s = NDArray[np.int32]
Int64s = NDArray[np.int64]
Addresses = NDArray[np.uintp]
Floats = NDArray[np.float64]
Singles = NDArray[np.float32]
LongFloats = NDArray[np.longdouble]
Indices = NDArray[np.signedinteger]  # 32 or 64 bits, the same throughout a call

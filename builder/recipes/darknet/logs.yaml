schema: 1
facts:
  - match:
      # The second number is the driver's.
      - 'CUDA-version: {cuda} \({driver_cuda}\)'
      - 'CUDA-version: [^\n]{1,90}?cuDNN: {cudnn}'
      - 'compute_capability = (?P<arch>\d{2,3})0\b'
      - 'cudnn_half = \d, GPU: {gpu}'
      - 'CUDA runtime version {cuda} \(v[\d.]{3,5}\), driver version {driver_cuda}'
      - 'dark_cuda\.c'
      - 'darknet: \S{0,100}\.c:\d'
      - 'layer filters size'
      - 'darknet(?:\.exe)? (?:detector|classifier|detect) '
      - '\./src/\w{1,30}_kernels\.cu'
  - trust: said
    match: '\bdarknet'
progress:
  - '\d\.\d{1,9} avg(?: loss)?, \d'
  - 'Predicted in \d[\d.]{0,20} (?:milli-)?seconds\. [\w ]{1,30}: \d{1,3}%'
errors:
  - match:
      - 'CUDA Error(?: Prev)?: out of memory'
      - 'Try to set subdivisions=64 in your cfg-file'
    code: out-of-memory
    message: the card ran out of memory, which says nothing against the stack
    fix: raise `subdivisions` in the .cfg file, or lower `width` and `height`, and stop other programs on the card
    with: ['darknet', 'dark_cuda', 'subdivisions', 'CUDA-version:']
  - match: 'invalid device ordinal'
    with: ['darknet', 'dark_cuda']
    code: bad-device-ordinal
    message: darknet was asked for a GPU number that is not there
    fix: give `-i 0` or `-gpus 0`. Numbers count from 0, among the cards that CUDA_VISIBLE_DEVICES leaves visible
  # A NaN in a Region line is normal. In the average it is not.
  - match: 'nan(?:\(ind\))? avg(?: loss)?,'
    explained_by: [cudnn-too-old, toolkit-too-old]

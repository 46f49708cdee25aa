schema: 1
facts:
  - match:
      # Other frameworks hold copies of these files, under external/.
      - '[IWEF] (?:\w:\S{0,60}[\\/])?tensorflow[\\/](?:core|stream_executor|compiler|tsl)[\\/]'
      - '-packages[\\/]{1,2}tensorflow(?:_core)?[\\/]'
      - 'tensorflow\.python\.'
      - 'This TensorFlow binary'
      - 'Created TensorFlow device'
      - 'TensorFlow was not built with'
      - 'Using TensorFlow backend'
      - 'gpu_device\.cc:\d{1,5}\]'
      - '(?P<arch>major: \d{1,2} minor: \d) memoryClockRate'
      - 'computeCapability: {arch}'
      - 'pci bus id: \S{1,20} compute capability: {arch}'
      - 'binaries compatible with compute capability {arch}'
      - 'with Cuda compute capability {arch}\. The minimum'
      - '(?:tf|tensorflow)\.(?:__version__|version\.VERSION)[\s>:)''"]{1,8}{version}'
  - trust: installed
    match:
      - '(?<![\w-])tensorflow(?:[-_]gpu|-base)?(?:\s\s{1,60}|==?|-){version}'
      - '\btf[-_]nightly(?:[-_]gpu)?(?: |==?|-){version}'
      - 'tensorflow/tensorflow:{version}'
  - trust: said
    match:
      - '(?<![\w-])tensorflow(?:[-_ ]gpu)?(?: version)?(?: \(use command below\))?(?: is)?[\s:=*`(]{0,8}(?:tf ?)?v?{version}'
      - '\btf[ =-]{0,2}v?(?P<version>[12]\.\d{1,2}(?:\.\d)?)\b(?!: `python)'
  - trust: hinted
    match: '\btensorflow\b'
  # 1.13 was the first on CUDA 10.0, and the last to word this line so.
  - match: 'successfully opened CUDA library (?:libcublas\.so\.10\.0|cublas64_100\.dll) locally'
    implies: {version: 1.13}
  - trust: hinted
    match:
      - 'tensorflow(?:_core)?[\\/.]contrib[\\/.]'
      - 'tf\.contrib\.'
      - 'contrib module will not be included in TensorFlow 2'
    implies: {version: 1}
errors:
  - match: 'not built with CUDA kernel binaries compatible with compute capability (?P<arch>\d{1,2}\.\d)'
    code: ptx-jit
    message: this TensorFlow has only PTX for compute capability {arch}, and the driver must compile it
    fix: use a release with machine code for this card
    explained_by: ptx-jit
  - match:
      - 'minimum required Cuda capability is (?P<least>\d{1,2}\.\d)'
    code: arch-dropped
    message: this TensorFlow leaves out cards below compute capability {least}
    fix: use an older release, or build it from source for this card
  - match: 'Adding visible gpu devices'
    pause: 120
    code: ptx-jit
    certainty: likely
    message: TensorFlow stalled for {minutes} minutes on opening the card, as it does when the driver must compile its PTX
    fix: use a release with machine code for this card
    explained_by: [toolkit-too-old, ptx-jit]
  - match:
      - 'OOM when allocating tensor[^\n]{0,200}GPU'
      - 'ResourceExhaustedError[^\n]{0,60}(?:OOM|failed to allocate memory)'
      - 'Allocator \(GPU_\d{1,2}_bfc\) ran out of memory trying to allocate \S{1,12}(?: \(rounded to \d{1,15}\))?\.? ?(?:requested by op|Current allocation)'
    unless: 'OOM when allocating tensor[^\n]{0,200}by allocator (?:mkl)?cpu'
    code: out-of-memory
    message: the card ran out of memory, which says nothing against the stack
    fix: use a smaller batch, and stop other programs on the card; nvidia-smi lists them
    survivable: true
  - match: 'freeMemory: (?P<free>[1-4]?\d?\d\.\d{1,2}MiB)'
    code: out-of-memory
    certainty: possible
    message: the card had only {free} free at the start
    fix: close other programs on the card; no image mends this
    survivable: true
  - match: 'Adding visible gpu devices'
    with: ['\b(?:hang|freez|stuck|stall)\w{0,3}\b', '\b(?:takes|needs|waits?) [^\n]{0,24}minutes']
    unless: ['Created (?:TensorFlow )?device', 'Device interconnect']
    code: ptx-jit
    certainty: possible
    message: TensorFlow goes silent on opening the card, as it does when the driver must compile its PTX
    fix: use a release with machine code for this card
    explained_by: [toolkit-too-old, ptx-jit]
  - match: 'ImportError: DLL load failed'
    with: '_pywrap_tensorflow'
    code: missing-library
    certainty: possible
    message: a DLL that TensorFlow needs is missing, often one of CUDA or cuDNN
    fix: put the CUDA and cuDNN of this release on the PATH; it also needs the Visual C++ runtime
    explained_by: missing-library
  - match: 'No module named \Wtensorflow\.contrib'
    message: this code needs TensorFlow 1
    fix: give `--version 1.15` for an image that keeps that API

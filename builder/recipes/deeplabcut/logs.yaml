schema: 1
facts:
  - match:
      - 'Loading DLC {version}'
      - 'deeplabcut\.__version__[\s>:)''"]{1,8}{version}'
      - 'DLC loaded in light mode'
      - '-packages[\\/]{1,2}deeplabcut(?:core)?[\\/]'
      - '\bdeeplabcut\.\w{3,40}\('
      - 'dlc-models(?:-pytorch)?[\\/]'
  - trust: installed
    match: '\bdeeplabcut(?:\s\s{1,60}|==?|-){version}'
  - trust: said
    match:
      - '\b(?:deeplabcut|dlc)(?: version)?[\s:=*`(]{0,8}v?{version}'
      - '\bdeeplabcut\b'

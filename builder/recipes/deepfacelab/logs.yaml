schema: 1
facts:
  - match:
      - 'DeepFaceLab\w{0,40}[\\/]'
      - 'core[\\/]{1,2}leras[\\/]'
      - 'Running trainer\.'
  - trust: said
    match: '\bDeepFaceLab'
progress:
  - '\]\[#\d{6}\]\[\d{1,5}ms\]\[\d\.\d'

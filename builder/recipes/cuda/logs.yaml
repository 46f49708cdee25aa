# A build with nvcc that shows no framework is someone's own code, which this recipe is the base for.
schema: 1
facts:
  - trust: hinted
    match: ['nvcc fatal', 'host_config\.h', 'CUDA compiler identification', '\bnvcc [^\n]{0,200}\.cu\b']

defaults: [/base]
width: 4

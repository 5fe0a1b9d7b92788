;redcode-94
;name scanner
; Looks at every tenth cell, and stuns what it finds. Then it clears the core.
        org     scan
aim     dat     #0, #15
scan    add.ab  #2930, aim
        jmz.f   scan, @aim
        mov.i   stun, @aim
        djn.b   scan, #40
stun    spl     #0, #0
        mov.i   bomb, >aim
        jmp     -1
bomb    dat     #0, #12

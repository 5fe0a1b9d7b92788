;redcode-94
;name clear
; Wipes the core from front to back, with many processes.
        org     start
gate    dat     #0, #20
bomb    dat     >2667, #20
start   spl     #0, >gate
        mov.i   bomb, >gate
        djn.f   -1, >gate
